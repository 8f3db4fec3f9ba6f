"""Runs each request from python.ts, and answers with the value of its last line."""
import ast
import json
import os
import sys
import textwrap
import traceback

import writers

names = vars(writers).copy()
home = os.getcwd()
for line in sys.stdin:
    folder, code = json.loads(line)
    try:
        os.chdir(folder)
        body = ast.parse(textwrap.dedent(code)).body
        last = body.pop().value if isinstance(body[-1], ast.Expr) else ast.Constant(None)
        exec(compile(ast.Module(body, []), "test", "exec"), names)
        last = ast.fix_missing_locations(ast.Expression(last))
        answer = json.dumps({"value": eval(compile(last, "test", "eval"), names)}, default=str)
    except BaseException:
        answer = json.dumps({"error": traceback.format_exc()})
    os.chdir(home)
    print(answer, flush=True)
