"""Handwritten digits: vanishing gradients, a convolutional network, and digits made by a GAN."""

from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from skconcepts.neural import ConvClassifier, GANSynthesizer, NeuralClassifier
from skconcepts.plotting import GeneratedImagesDisplay, GradientNormDisplay, LossCurveDisplay

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
figure, (gradients, losses, drawn) = pyplot.subplots(1, 3, figsize=(14, 4.5), layout="constrained")

deep = {"hidden_layer_sizes": [32] * 8, "activation": "sigmoid", "dropout": 0, "tol": 0.02}
for name, batch_norm in {"8 sigmoid layers": False, "with batch norm": True}.items():
    model = NeuralClassifier(batch_norm=batch_norm, random_state=0, **deep).fit(X, y)
    print(f"{name}: accuracy {model.score(X_test, y_test):.3f}")
    GradientNormDisplay.from_estimator(model, name=name, ax=gradients)

model = ConvClassifier(input_shape=(8, 8), channels=16, tol=0.01, random_state=0).fit(X, y)
print(f"One convolution: accuracy {model.score(X_test, y_test):.3f}")
LossCurveDisplay.from_estimator(model, ax=losses)

gan = GANSynthesizer(n_steps=400, random_state=0).fit(X[y < 3].reshape(-1, 8, 8))
print(f"{(model.predict(gan.sample(1000)) < 3).mean():.0%} of generated digits read as 0, 1 or 2")
GeneratedImagesDisplay.from_estimator(gan, 36, ax=drawn)
figure.savefig("neural_digits.png")
print("Wrote neural_digits.png")
