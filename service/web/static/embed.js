// Inserts Casebook's search widget after this script element. The widget is an iframe, so the
// embedding page cannot read pastes, and its styles cannot conflict with the widget's.
(() => {
  const script = document.currentScript;
  const serverOrigin = new URL(script.src).origin;
  const iframe = Object.assign(document.createElement("iframe"), {
    src: `${serverOrigin}/embed`,
    title: "Look up an error",
    allow: "clipboard-write",
  });
  Object.assign(iframe.style, { display: "block", width: "100%", height: "160px", border: "0", borderRadius: "14px" });
  addEventListener("message", ({ source, origin, data }) => {
    if (source === iframe.contentWindow && origin === serverOrigin) iframe.style.height = `${Number(data.height)}px`;
  });
  script.after(iframe);
})();
