import sys

sys.path.insert(0, "lib")
from core.function import HAS_APEX, train

print("mixed precision:", HAS_APEX)
train([])
