"""
From the sphere to a torus, and back
====================================

Rojas's exercise 3. The torus is a square whose edges meet, with longitude across it.
Angles are kept if height on the square grows as ``arctanh(sin(latitude))``, which is
Mercator's projection. So the network is trained on those pairs, drawn evenly from the
square. Each angle is given as its cosine and sine, so that no tile straddles an edge.

Circles on the sphere stay circles, to within a tile, and grow towards the poles. The
same units give the inverse, which takes a straight course back to a spiral.
"""

import matplotlib.pyplot as plt
import numpy as np

from skmodular import CounterpropagationRegressor, KohonenMap


def on_sphere(square):
    longitude, height = square.T
    xyz = [np.cos(longitude), np.sin(longitude), np.sinh(height)]
    return (xyz / np.cosh(height)).T


def on_torus(square):
    return np.hstack([np.cos(square), np.sin(square)])


def circle(center, radius=0.25):
    across = np.linalg.svd(center[None]).Vh[1:]
    turn = np.linspace(0, 2 * np.pi, 300)
    return (
        np.cos(radius) * center
        + np.sin(radius) * np.c_[np.cos(turn), np.sin(turn)] @ across
    )


square = np.random.default_rng(0).uniform(-np.pi, np.pi, (40_000, 2))
layer = KohonenMap((60, 60), toroidal=True, max_iter=20)
model = CounterpropagationRegressor(layer=layer, standardize=False, random_state=0)
model.fit(on_sphere(square), on_torus(square))

figure = plt.figure(figsize=(10, 5), layout="constrained")
globe, chart = figure.add_subplot(121, projection="3d"), figure.add_subplot(122)
globe.scatter(*model.centers_.T, s=1, color="0.8")
for center in on_sphere(np.array([[0, 0], [-1.6, 0.7], [0.3, 1.5], [-1.6, -1.2]])):
    torus = model.predict(circle(center))
    globe.plot(*circle(center).T, color="#0072B2")
    chart.scatter(*np.arctan2(torus[:, 2:], torus[:, :2]).T, s=12, color="#0072B2")

course = np.linspace([-3, -2.5], [3, 2.5], 200)
chart.plot(*course.T, color="#D55E00")
globe.scatter(*model.inverse_predict(on_torus(course)).T, s=12, color="#D55E00")
globe.set(title="sphere: circles given, course inverted")
globe.set_box_aspect((1, 1, 1), zoom=1.45)
globe.view_init(elev=25, azim=-20)
globe.set_axis_off()
chart.set(xlim=(-np.pi, np.pi), ylim=(-np.pi, np.pi), aspect="equal")
chart.set(
    title="torus: circles predicted, course given", xlabel="longitude", ylabel="height"
)
plt.show()
