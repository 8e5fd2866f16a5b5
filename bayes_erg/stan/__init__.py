"""Finding CmdStan, compiling programs and sampling from them."""
