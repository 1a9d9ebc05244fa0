
// A button that copies each command.

function addCopyButton(block) {
  const button = document.createElement("button");
  button.type = "button";
  button.className = "copy";
  button.textContent = "Copy";
  button.addEventListener("click", () => copy(block, button));
  block.before(button);
}

async function copy(block, button) {
  for (const other of findAll(document, "button.copy")) {
    other.textContent = "Copy";
  }
  getSelection().selectAllChildren(block);
  try {
    await navigator.clipboard.writeText(block.textContent);
    button.textContent = "Copied";
    setTimeout(() => {
      button.textContent = "Copy";
    }, 2000);
  } catch {
    button.textContent = "Selected: press Ctrl+C"; // A page on plain HTTP has no clipboard.
  }
}

findAll(document, ".copyable").forEach(addCopyButton);
