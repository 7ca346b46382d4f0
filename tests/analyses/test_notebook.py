import nbformat
from nbclient import NotebookClient


def test_the_tour_runs_and_shows_its_figures(request, tmp_path):
    notebook = nbformat.read(request.config.rootpath / "analyses/tour.ipynb", 4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 4
