import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script for tab completion.

    \b
    bash, in ~/.bashrc:  eval "$(clew completion bash)"
    zsh, in ~/.zshrc:    eval "$(clew completion zsh)"
    fish:                clew completion fish > ~/.config/fish/completions/clew.fish
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "clew", "_CLEW_COMPLETE").source())
