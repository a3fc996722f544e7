import numpy as np
import pytest
import sympy

import sgen_theory as sg
from sgen_theory.theory.characteristic import jacobian
from sgen_theory.theory.linear.closed_sum import multiplier, transfer_function
from tests.support import trained_model

N, K, a, b, phi, beta = sympy.symbols("N K a b phi beta")


@pytest.mark.parametrize("number", [3, sympy.Rational(5, 2), 0])
def test_the_closed_sum_is_the_sum(number):
    weights, point = sg.fourier(11, number, 1.5, 0.3, -0.2) + sg.fourier(11, 4), 0.7 + 0.9j
    expected = weights.values @ point ** -np.arange(1.0, 12)
    assert complex(transfer_function(weights, point)) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("number", [2, 2.3])
def test_the_symbolic_equation_holds_at_every_multiplier(number):
    equation = sg.characteristic_equation(sg.perceptron(sg.fourier(N, K, a, phi, b), beta))
    assert not equation.has(sympy.Sum)
    values = {N: 9, K: number, a: 1.5, phi: 0.3, b: 0.1, beta: 0.2}
    for root in np.roots(np.r_[1, -0.2 * sg.fourier(9, number, 1.5, 0.3, 0.1).values]):
        assert complex(equation.lhs.subs(values).subs(multiplier, root)) == pytest.approx(1)


def test_the_jacobian_is_that_of_the_literal_map():
    x, y, level = sympy.symbols("x y level")
    model = sg.two_layer([[1, -2], [3, 1]], [2, -1], beta, bias=[1, 0], shortcut=["1/2", 0])
    output = 2 * sympy.tanh(beta * (x - 2 * y) + 1) - sympy.tanh(beta * (3 * x + y)) + x / 2
    expected = sympy.Matrix([output, x]).jacobian([x, y]).subs({x: level, y: level})
    assert (jacobian(model, level) - expected).expand().is_zero_matrix
    determinant = (multiplier * sympy.eye(2) - expected).det()
    assert (sg.characteristic_equation(model, level).lhs - determinant).expand() == 0


@pytest.mark.parametrize("name", ["nnet_skip_wwwusage", "sklearn_relu2_lynx", "nnetar_lynx"])
def test_a_trained_network_at_each_fixed_point(name):
    model = trained_model(name)
    for index, point in enumerate(sg.fixed_points(model)):
        equation = sg.characteristic_equation(model, point)
        assert equation == sg.characteristic_equation(model, index)
        found = np.array(sympy.Poly(equation.lhs, multiplier).all_coeffs(), float)
        assert found == pytest.approx(np.r_[1, -model.gradient([point.level] * model.lags)])


def test_coefficients_are_exact_at_zero_and_for_linear_models():
    assert sg.characteristic_equation(sg.linear([0.5], 3)).lhs == multiplier - sympy.S.Half
    logistic = sg.perceptron([1, -1], beta, "logistic")
    assert (
        sg.characteristic_equation(logistic).lhs == multiplier**2 - beta * multiplier / 4 + beta / 4
    )


def test_a_sum_that_cancels_only_numerically_is_zero():
    def model(activation, gain):
        options = {"bias": [1, -1], "output_bias": -1, "output_activation": activation}
        return sg.two_layer([[1], [1]], [1, 1], gain, "logistic", **options)

    left = sg.characteristic_equation(model("tanh", beta)).lhs
    assert float(left.subs({beta: 1, multiplier: 0})) == pytest.approx(-0.5 / np.cosh(0.5) ** 2)
    with pytest.raises(sg.SgenError, match="kink"):
        sg.characteristic_equation(model("relu", 1))


@pytest.mark.parametrize(
    ("model", "at", "message"),
    [
        (sg.perceptron([1.5], activation="relu"), None, "kink"),
        (sg.perceptron([1.5], activation="sign"), None, "kink"),
        (sg.perceptron([1.5], activation="softplus"), None, "no fixed point"),
        (sg.perceptron([1], beta, bias=1), None, "depends on the model's symbols"),
        (sg.perceptron([2]), 3, "at is 3"),
        (sg.perceptron([2]), 0.5, "fixed point or its index"),
        (sg.perceptron([2]), sg.fixed_points(sg.perceptron([3]))[0], "another model"),
        (None, None, "expected a model"),
    ],
)
def test_refusals(model, at, message):
    with pytest.raises(sg.SgenError, match=message):
        sg.characteristic_equation(model, at)
