"""Estimators of the gradient of a finite sum. Each fills `.grad`, so each goes with any optimizer."""

from .base import Estimator
from .plain import FullGradient, MiniBatch
from .saga import SAGA
from .sarah import SARAH, SPIDER
from .svrg import SVRG

__all__ = ["SAGA", "SARAH", "SPIDER", "SVRG", "Estimator", "FullGradient", "MiniBatch"]
