"""`taxonomy` and `cache`."""

from collections import Counter
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

from venue.cli.options import Tree

taxonomy_app = Typer(help="Browse the category tree.", no_args_is_help=True, rich_markup_mode=None)
cache_app = Typer(
    help="Show or clear the cache of features.", invoke_without_command=True, rich_markup_mode=None
)


@taxonomy_app.command()
def show(
    category: Annotated[str | None, Argument(help="Show only this branch.")] = None,
    depth: Annotated[int | None, Option(min=1, help="How many levels to show.")] = None,
    taxonomy: Tree = None,
) -> None:
    """Print the tree. A star marks the 188 Vine labels."""
    from venue.cli import console
    from venue.taxonomy import read_taxonomy, venue188

    with console.reporting():
        tree = read_taxonomy(taxonomy)
        nodes = tree.subtree(tree.resolve(category)) if category else list(range(len(tree)))
    levels = (tree.depths[nodes] - tree.depths[nodes[0]]).tolist()
    lines = (
        "  " * level + tree.names[node] + (" *" if tree.names[node] in venue188() else "")
        for node, level in zip(nodes, levels)
        if depth is None or level < depth
    )
    console.say("\n".join(lines))


@taxonomy_app.command()
def find(
    text: Annotated[str, Argument(help="A part of a name, or an id.")], taxonomy: Tree = None
) -> None:
    """List the categories whose name contains some text."""
    from venue.cli import console
    from venue.taxonomy import read_taxonomy

    with console.reporting():
        tree = read_taxonomy(taxonomy)
    if not (nodes := tree.find(text)):
        close = tree.closest(text)
        console.tell(
            f'No category has "{text}" in its name.'
            + (f' Did you mean "{close}"?' if close else "")
        )
        raise Exit(console.REFUSED)
    console.show_table(["category", "id"], [(tree.paths[node], tree.ids[node]) for node in nodes])


@cache_app.callback()
def _show_by_default(
    context: Context,
    clear_all: Annotated[bool, Option("--clear", help="The same as `clear`.")] = False,
) -> None:
    if context.invoked_subcommand is None:
        clear() if clear_all else show_cache()


@cache_app.command("show")
def show_cache() -> None:
    """Print where the cache is and what it holds."""
    from venue.cli import console
    from venue.datasets import cache

    with console.reporting():
        sizes: Counter[str] = Counter()
        for path, status in cache.cached_files().items():
            sizes[path.parent.name] += status.st_size
        cap = cache.cap_bytes()
    console.say(
        f"{cache.cache_folder()}: {sizes.total() / 1e6:,.1f} MB of at most {cap / 1e9:g} GB."
    )
    if sizes:
        console.show_table(
            ["features", "MB"], [(name, f"{size / 1e6:,.1f}") for name, size in sizes.most_common()]
        )


@cache_app.command()
def clear() -> None:
    """Delete the cached features. Stores, models and downloaded weights stay."""
    from venue.cli import console
    from venue.datasets import cache

    with console.reporting():
        cache.trim(0)
    show_cache()
