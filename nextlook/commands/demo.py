import typer

from nextlook.commands.serve import PortOption


def demo(port: PortOption = None) -> None:
    """Start everything on simulated alerts and emails, and print a link to the console.

    Its state is kept apart from yours, in the folder `demo` inside the home.
    """
    from nextlook.demo import run_demo

    run_demo(port)


def register(app: typer.Typer) -> None:
    app.command()(demo)
