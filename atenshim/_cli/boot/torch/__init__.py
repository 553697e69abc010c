from atenshim._cli.redirect import alias_torch

alias_torch()
