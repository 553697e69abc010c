from atenshim._cli.extension_names import alias_extension

alias_extension(__name__)
