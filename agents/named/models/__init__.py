from agents.named.models.decision import NamedDecision as NamedDecision
from agents.named.models.decision import Version as Version
from agents.named.models.examples import Example as Example
from agents.named.models.examples import ExampleSource as ExampleSource
from agents.named.models.examples import ReportedOutcome as ReportedOutcome
from agents.named.models.measurements import MeasuredExample as MeasuredExample
from agents.named.models.measurements import Measurement as Measurement
