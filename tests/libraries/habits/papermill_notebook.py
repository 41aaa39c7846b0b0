import os
import tempfile

import nbformat
import papermill


def f(k: int):
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    cells = [nbformat.v4.new_code_cell(f"print({k} * 7)")]
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "in.ipynb")
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
        return papermill.execute_notebook(path, None, progress_bar=False).cells[-1].outputs[0].text
