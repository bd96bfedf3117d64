"""What the tests that use a browser share."""

PATIENCE_MS = 120_000
# A message goes away by itself after a few seconds, which a slow machine could miss.
KEEP_MESSAGES = """window.told = "";
new MutationObserver(() => (window.told += document.querySelector("[role=status]")?.textContent ?? ""))
  .observe(document, { childList: true, subtree: true })"""
