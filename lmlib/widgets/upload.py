"""A button that sends a file to the kernel."""

from typing import Any

import anywidget
import traitlets


class Upload(anywidget.AnyWidget):
    """A file chooser that sends at most `limit` + 1 bytes. The stock one sends all, and Jupyter drops over 10 MB."""

    value = traitlets.Tuple()  # the file's name and its content, or nothing
    limit = traitlets.Int().tag(sync=True)
    _esm = """
    export default {
      render({ model, el }) {
        const input = Object.assign(document.createElement("input"), { type: "file", style: "display:none" });
        const button = Object.assign(document.createElement("button"), { textContent: "Upload text" });
        button.className = "jupyter-widgets jupyter-button widget-button widget-upload";
        button.style.width = "110px";
        button.onclick = () => input.click();
        input.onchange = async () => {
          const [file] = input.files;
          model.send({ name: file.name }, undefined, [await file.slice(0, model.get("limit") + 1).arrayBuffer()]);
          input.value = "";  // so that the same file can be chosen again
        };
        el.append(button, input);
      },
    };
    """

    def __init__(self, limit: int) -> None:
        super().__init__(limit=limit)
        self.on_msg(self.receive)

    def receive(self, _: Any, message: dict[str, str], buffers: list[memoryview]) -> None:
        self.value = ()  # so that the same file again is a change too
        self.value = (message["name"], bytes(buffers[0]))
