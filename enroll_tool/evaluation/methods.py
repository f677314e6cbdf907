"""Every method, by the name that `--method` takes."""

from enroll_tool.evaluation.method import Method
from enroll_tool.evaluation.papers.liu_cheung import VARIANTS
from enroll_tool.evaluation.papers.ramli import Ramli
from enroll_tool.evaluation.product import Product

METHODS: dict[str, Method] = {"default": Product(), "ramli": Ramli(), **VARIANTS}
