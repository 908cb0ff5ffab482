import os

os.environ["TRITON_INTERPRET"] = "1"  # read when the kernel is defined; tests run on the CPU
