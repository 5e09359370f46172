"""Register the supported stack trace formats. To add a format, write its module and list it here."""

from kb.paste.stack_formats import apple, dotnet, go, jvm, native, node, php, python, ruby, rust, torchscript

STACK_TRACE_FORMATS = tuple(
    module.FORMAT for module in (python, torchscript, jvm, node, dotnet, go, rust, native, apple, ruby, php)
)
