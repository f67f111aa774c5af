"""The paper's eq. (14): a problem in the layers of one image, solved by the rules of `lowlight.optim`."""

from lowlight.classical.eq14.problem import Problem, Weights
from lowlight.classical.eq14.solver import Solver

__all__ = ["Problem", "Solver", "Weights"]
