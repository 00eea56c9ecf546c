"""Random forecasts, in which every feature matters."""

from msgspec.structs import replace

from mastery.models.forecast import FEATURES, SECOND_WIDTH, WIDTH, Difficulty, Forecast, Network
from support.traffic import QUESTIONS, SKILLS


def with_random_forecast(model, draw):
    def weights(count, size=0.1):
        return tuple(draw.gauss(0, size) for _ in range(count))

    network = Network(
        first=tuple(weights(len(FEATURES)) for _ in range(WIDTH)),
        second=tuple(weights(WIDTH) for _ in range(SECOND_WIDTH)),
        second_biases=weights(SECOND_WIDTH),
        output=weights(SECOND_WIDTH, 0.5),
        skill_vectors={name: weights(WIDTH) for name in draw.sample(SKILLS, 3)},
        question_vectors={name: weights(WIDTH) for name in draw.sample(QUESTIONS, 6)},
    )
    forecast = Forecast(
        ease=draw.gauss(0, 1),
        skills={name: draw.gauss(0, 1) for name in draw.sample(SKILLS, 3)},
        questions={name: Difficulty(*weights(2, 1), 20) for name in draw.sample(QUESTIONS, 8)},
        lowest=(-9.0,) * len(FEATURES),
        highest=(9.0,) * len(FEATURES),
        regression=weights(len(FEATURES)),
        network=network,
    )
    return replace(model, forecast=forecast)
