"""Times the answers of `sexpgpu repl` to new expressions: prompt.py build/bin/sexpgpu."""

import os
import subprocess
import sys
import time

EXPRESSIONS = [
    "(+ 1 2)",
    "(matmul (eye 2) (tensor [[2.0 3.0] [4.0 5.0]]))",
    "(softmax (normal [2 4]))",
    "((grad (lambda (x) (sum (tanh (matmul x x))))) (normal [3 3]))",
    "(tabulate [3 3] (lambda (i j) (exp (- i j))))",
    "(second (scan (lambda (s x) [(+ s x) s]) 0.0 (linspace 0 1 5)))",
]


def main() -> None:
    with subprocess.Popen(
        [sys.argv[1], "repl"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"SEXPGPU_CACHE": ""},
    ) as repl:
        assert repl.stdin and repl.stdout
        for expression in ["'started", *EXPRESSIONS]:
            started = time.perf_counter()
            print(expression, file=repl.stdin, flush=True)
            repl.stdout.readline()
            print(f"{1e3 * (time.perf_counter() - started):6.1f} ms  {expression}")


if __name__ == "__main__":
    main()
