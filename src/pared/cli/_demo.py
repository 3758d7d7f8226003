"""`pared demo`."""

import shlex
from pathlib import Path

import click

from pared.cli._fit import OUTPUTS, fit
from pared.cli._garbage import seldom_collecting
from pared.cli._outputs import check_outputs, folder_option, force_option

# Each method compiles on its first use, and all of them would keep a newcomer waiting for minutes.
_METHODS = "none,relieff,lasso,pca"


@click.command(short_help="Run `pared fit` on a bundled table.")
@folder_option("pared-demo", "the table, the model, the report and the result")
@force_option
@click.pass_context
@seldom_collecting()
def demo(context: click.Context, out: Path, force: bool) -> None:
    """Run `pared fit` on the Wisconsin breast cancer table that comes with scikit-learn."""
    table = out / "breast-cancer.csv"
    check_outputs([table, *(out / name for name in OUTPUTS)], [], force)
    _write_table(table)

    arguments = [str(table), "--target", "diagnosis", "--methods", _METHODS, "--out", str(out)]
    arguments += ["--force"] * force
    click.echo(f"$ pared fit {shlex.join(arguments)}", err=True)
    with fit.make_context("fit", arguments, parent=context) as fit_context:
        fit.invoke(fit_context)
    applying = shlex.join([str(out / "model.pared"), str(table)])
    click.echo(f"To use the model: pared apply {applying}", err=True)


def _write_table(path: Path) -> None:
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from pared._atomic import replacing

    tumours = load_breast_cancer()
    frame = pl.DataFrame(tumours.data, schema=tumours.feature_names.tolist())
    diagnosis = pl.Series("diagnosis", tumours.target_names[tumours.target])
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        frame.with_columns(diagnosis).write_csv(file)
