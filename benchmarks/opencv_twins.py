"""The jobs of benchmarks/jobs for which OpenCV has calls of its own. It has none for NV12 of the full range."""

from typing import Any

import cv2

Array = Any


def bayer_bilinear(raw: Array) -> Array:
    """OpenCV treats its own border otherwise, so it is given a wider one."""
    padded = cv2.copyMakeBorder(raw, 2, 2, 2, 2, cv2.BORDER_REFLECT_101)
    return cv2.cvtColor(padded, cv2.COLOR_BayerRGGB2RGB)[2:-2, 2:-2]


def sobel_u8(image: Array) -> Array:
    across, down = cv2.spatialGradient(image, borderType=cv2.BORDER_REPLICATE)
    return cv2.add(cv2.convertScaleAbs(across), cv2.convertScaleAbs(down))


def box5x5_rgb_u8(image: Array) -> Array:
    return cv2.blur(image, (5, 5))


def resize_bilinear_rgb_u8(image: Array) -> Array:
    return cv2.resize(image, (1280, 720))


def rot90_rgb_u8(image: Array) -> Array:
    return cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE)


def filter7x7_f32(image: Array, weights: Array) -> Array:
    return cv2.filter2D(image, -1, weights, borderType=cv2.BORDER_REPLICATE)


def dilate9x9_u8(image: Array) -> Array:
    return cv2.dilate(image, cv2.getStructuringElement(cv2.MORPH_RECT, (9, 9)))


def rgb_to_grey_u8(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def separable_blur_f32(image: Array, taps: Array) -> Array:
    return cv2.sepFilter2D(image, -1, taps, taps, borderType=cv2.BORDER_REPLICATE)
