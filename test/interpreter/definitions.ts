// variables-1.gz is what DEFINITIONS saved in version 1 of the format. Never make it again.
export const DEFINITIONS = `
import collections, dataclasses, datetime as dt, enum, functools, re, typing, xml.dom.minidom
from asyncio import gather
from decimal import Decimal
from time import sleep
from zoneinfo import ZoneInfo
shared = [1]; alias = {"list": shared}; keys = alias.keys(); shared_twice = (shared, {2})
double, triple = (lambda x: x * 2), (lambda x: x * 3)
def counter():
    count = 0
    def bump():
        nonlocal count
        count += 1
    return bump, lambda: count
bump, peek = counter(); bump()
@functools.cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
class Animal:
    def speak(self): return "..."
    @property
    def kind(self): return type(self).__name__
    @classmethod
    def make(cls): return cls()
class Dog(Animal):
    def speak(self): return super().speak() + "woof"
    async def fetch(self): return await temp("park")
@dataclasses.dataclass(frozen=True)
class Point:
    x: int
    tags: List[str] = dataclasses.field(default_factory=list)
@dataclasses.dataclass(slots=True)
class Slotted:
    n: int = 3
class Colour(enum.Enum):
    RED = 1
class Pair(typing.NamedTuple):
    a: int
    b: int = 2
class Row(typing.TypedDict):
    id: int
class Broken(Exception):
    def __init__(self, a, b): super().__init__(a); self.b = b
async def temp(city): return (await weather.forecast(city=city))["temp"]
dog, point, colour, pair, error = Dog.make(), Point(1), Colour.RED, Pair(1), Broken(1, 2)
slotted = Slotted(4); dog.friend = dog
groups = collections.defaultdict(lambda: [0], a=[1]); queue = collections.deque([1, 2], 2)
noon = dt.datetime(2026, 7, 1, 12, tzinfo=ZoneInfo("Europe/Oslo")); price = Decimal("1.10")
found = re.search(r"(?<=x)(a+?)b", "xaab"); wide = "😀" + "a" * 1_100_000
server, tool, finish = weather, crm.search, final_answer
jobs = [temp(city) for city in ["a", "bb"]]; temps = await gather(*jobs)`;

export const USES = `
print(alias["list"] is shared is shared_twice[0], list(keys), double(2), triple(2), fib(20))
bump(); sleep(0.001)
print(peek(), dog.speak(), dog.kind, dog.friend is dog, dog.fetch(), isinstance(dog, Animal))
print(point, point == Point(1), slotted, Slotted(), colour is Colour.RED, pair, Row(id=1), error.b)
print(groups["a"], groups["b"], queue, noon.isoformat(), price, found[1], len(wide))
print(server, tool(query="q")["items"], finish is final_answer, await gather(*jobs), temp("Oslo"))
print(xml.dom.minidom.parseString("<a/>").firstChild.tagName)`;

export const USES_OUTPUT = `True ['list'] 4 6 6765
2 ...woof Dog True 14 True
Point(x=1, tags=[]) True Slotted(n=4) Slotted(n=3) True Pair(a=1, b=2) {'id': 1} 2
[1] [0] deque([1, 2], maxlen=2) 2026-07-01T12:00:00+02:00 1.10 aa 1100001
<server weather> ['q0', 'q1'] True [11, 12] 14
a
`;
