"""A Jupyter Server extension that saves each of lmlib's widgets as its picture. It touches no other output.

A live widget dies with its kernel, and a notebook that was saved with one reopens with "model not found". This is a
package of its own so that the server need not import PyTorch. Installing lmlib enables it, in that environment only.
"""

from typing import Any

LIVE_VIEW = "application/vnd.jupyter.widget-view+json"
HINT = {
    "output_type": "display_data",
    "metadata": {},
    "data": {"text/html": "<i>To bring it to life, choose Run ▸ Run All Above Selected Cell, then run this cell.</i>"},
}


def keep_pictures(model: dict[str, Any], **_: Any) -> None:
    if model["type"] != "notebook":
        return
    for cell in model.get("content", {}).get("cells", []):
        for output in list(cell.get("outputs", [])):
            if "lmlib" in output.get("metadata", {}) and LIVE_VIEW in output["data"]:
                del output["data"][LIVE_VIEW]
                cell["outputs"].append(HINT)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(keep_pictures)
