from maxcosine.config.catalog import Traits
from maxcosine.models.layers import Linear, Model, Size


def test_a_model_may_have_a_layer_or_a_method_with_a_traits_name():
    class Mine(Model):
        def __init__(self):
            super().__init__()
            self.alignment = Linear(Size(1, 2, 2, 3), 2, 2)

        def reads_positions(self):
            return False

    assert isinstance(Mine().alignment, Linear) and Traits.of(Mine()) == Traits()


def test_a_model_declares_its_traits_as_attributes():
    class Mine(Model):
        alignment, reads_positions = "static", False

    assert Traits.of(Mine()) == Traits("static", reads_positions=False)
