"""
A chemometric map of wines
==========================

A counterpropagation network lays 178 Italian wines out by thirteen measurements. The
class map shows where each cultivar lies, the U-matrix where the gaps are, and the
component planes why. The data is Forina's, from the UCI repository.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score

from skmodular import CounterpropagationClassifier, KohonenMap
from skmodular.plot import ClassMapDisplay, ComponentPlanesDisplay, UMatrixDisplay

X, y = load_wine(return_X_y=True, as_frame=True)
y = y.map({0: "Barolo", 1: "Grignolino", 2: "Barbera"})

layer = KohonenMap((8, 9), topology="hexagonal", final_radius=0.6)
model = CounterpropagationClassifier(layer=layer, random_state=0).fit(X, y)
print(f"Cross-validated accuracy: {cross_val_score(model, X, y).mean():.1%}")
watered = X[:1] * 0.5
print("A watered wine is in the domain:", model.in_domain(watered)[0])

_, axes = plt.subplots(1, 2, figsize=(11, 3.8), layout="constrained")
ClassMapDisplay.from_estimator(model, ax=axes[0])
UMatrixDisplay.from_estimator(model, ax=axes[1])

# %%
# Barolo is strong and rich in proline, and Barbera is dark and poor in flavanoids.
ComponentPlanesDisplay.from_estimator(
    model,
    features=[
        "alcohol",
        "proline",
        "flavanoids",
        "color_intensity",
        "hue",
        "malic_acid",
    ],
)
plt.show()
