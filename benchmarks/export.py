"""The time to predict one row, here and in onnxruntime."""

from onnxruntime import InferenceSession, SessionOptions

from skmodular.datasets import make_rents
from skmodular.export import to_onnx

from .defaults import default
from .measure import show, timed

NAMES = (
    "CommitteeRegressor",
    "ModularNetworkRegressor",
    "RBFNetRegressor",
    "MixtureOfExperts",
)


def one_row() -> None:
    (table, rents), options, rows = (
        make_rents(2000, random_state=0),
        SessionOptions(),
        [],
    )
    options.intra_op_num_threads = 1
    table = table.select_dtypes(exclude="datetime")
    for name in NAMES:
        model, row = default(name).fit(table, rents), table[:1]
        session = InferenceSession(to_onnx(model).SerializeToString(), options)
        feed = {
            own.name: row[[own.name]].to_numpy(
                object if "string" in own.type else float
            )
            for own in session.get_inputs()
        }
        ours, theirs = (
            timed(model.predict, row, repeat=50)[1],
            timed(session.run, None, feed, repeat=50)[1],
        )
        rows.append((name, 1e3 * ours, 1e3 * theirs))
    show(
        "Milliseconds for one row of a mixed table",
        ["", "predict", "onnxruntime"],
        rows,
    )
