"""Revision 3 of Retinex+ and its loss, for the weights and runs that users made with them."""

from lowlight.compat.retinex_plus_3.network import RetinexPlus

__all__ = ["RetinexPlus"]
