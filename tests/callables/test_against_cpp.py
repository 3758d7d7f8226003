"""Each case is written in C++11 and in Python. Both print the same, or both are refused."""

import inspect
import os
import re
import shutil
import subprocess
from textwrap import indent

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")

CPP_DECLARATIONS = """
int add(int a, int b) { return a + b; }
int sub(int a, int b) { return a - b; }
struct Account {
    int balance = 0;
    int deposit(int amount) { return balance += amount; }
    void tip() { [this] { balance += 1; }(); }
};
int deposit(Account& account, int amount) { return account.deposit(amount); }
struct User {
    int id;
    User(int id, const char*) : id(id) {}
    User(double, const char*) = delete;
    User(bool, const char*) = delete;
};
struct Animal {}; struct Dog : Animal {}; struct Puppy : Dog {};
int meet(const Animal&, const Animal&) { return 0; }
int meet(const Dog&, const Animal&) { return 1; }
int meet(const Animal&, const Dog&) { return 2; }
int width(double) { return 8; }
int width(const char*) { return 1; }
template <class T> struct Box { T item; Box(T item) : item(item) {} };
template <> struct Box<double> { Box(double) = delete; };
struct Handle { Handle() {} Handle(const Handle&) = delete; };
struct Guard { int held = 1; void* operator new(decltype(sizeof 0)) = delete; };
"""

CPP_LIBRARY = """
#include <functional>
#include <iostream>
#include <vector>
using namespace std::placeholders;
void log() {}
template <class T> void log(T last) { std::cout << last << "\\n"; }
template <class T, class... Rest> void log(T first, Rest... rest) {
    std::cout << first << " , ";
    log(rest...);
}
"""

PYTHON_DECLARATIONS = """
import copy
from operator import add, sub
from typing import Generic, TypeVar
from pared.callables import *

class Account:
    balance = 0
    def deposit(self, amount):
        self.balance += amount
        return self.balance
    def tip(self): capture("self")(lambda: self.deposit(1))()
deposit = Account.deposit

class User:
    @overloaded
    def __init__(self, id: int, name: str): self.id = id
    @__init__.register
    @deleted
    def _(self, id: float, name: str): ...
    @__init__.register
    @deleted
    def _(self, id: bool, name: str): ...

class Animal: ...
class Dog(Animal): ...
class Puppy(Dog): ...
@overloaded
def meet(a: Animal, b: Animal): return 0
@meet.register
def _(a: Dog, b: Animal): return 1
@meet.register
def _(a: Animal, b: Dog): return 2
@overloaded
def width(x: float): return 8
@width.register
def _(x: str): return 1

class Box(Generic[TypeVar("T")]):
    def __init__(self, item): self.item = item
deleted(Box[float])
@noncopyable
class Handle: ...
@scoped
class Guard: held = 1
"""

ACCEPTED = {
    "placeholders": (
        """log(std::bind(add, 12, _1)(5), std::bind(sub, _2, _1)(12, 15),
               std::bind(add, _1, _1)(4), std::bind(sub, _3, 1)(0, 0, 9));""",
        """log(bind(add, 12, _1)(5), bind(sub, _2, _1)(12, 15),
               bind(add, _1, _1)(4), bind(sub, _3, 1)(0, 0, 9))""",
    ),
    "nested binds": (
        "log(std::bind(sub, std::bind(add, _2, 100), _1)(1, 20));",
        "log(bind(sub, bind(add, _2, 100), _1)(1, 20))",
    ),
    "bound copies and refs": (
        """Account account;
           auto own = std::bind(deposit, account, _1);
           auto shared = std::bind(&Account::deposit, std::ref(account), _1);
           shared(100); own(1);
           auto twin = own;
           twin(10);
           log(own(1), twin(0), account.balance);""",
        """account = Account()
           own = bind(deposit, account, _1)
           shared = bind(Account.deposit, ref(account), _1)
           shared(100); own(1)
           twin = copy.deepcopy(own)
           twin(10)
           log(own(1), twin(0), account.balance)""",
    ),
    "copies are deep": (
        """std::vector<std::vector<int>> rows{{1}};
           auto read = [rows] { return rows[0][0]; };
           rows[0][0] = 2;
           log(read());""",
        """rows = [[1]]
           read = capture("rows")(lambda: rows[0][0])
           rows[0][0] = 2
           log(read())""",
    ),
    "capture defaults": (
        """int a = 1, b = 10;
           auto f = [=] { return a + b; };
           auto g = [&] { return a + b; };
           auto h = [=, &b] { return a + b; };
           auto i = [&, b] { return a + b; };
           a = 2; b = 20;
           log(f(), g(), h(), i());""",
        """a, b = 1, 10
           f = capture(...)(lambda: a + b)
           g = capture(ref(...))(lambda: a + b)
           h = capture(..., ref("b"))(lambda: a + b)
           i = capture(ref(...), "b")(lambda: a + b)
           a, b = 2, 20
           log(f(), g(), h(), i())""",
    ),
    "mutable": (
        """int n = 5, total = 0;
           auto tick = [n, &total]() mutable { total += ++n; };
           tick(); tick();
           log(n, total);""",
        """n, total = 5, 0
           @capture("n", ref("total"), mutable=True)
           def tick(): nonlocal n, total; n += 1; total += n
           tick(); tick()
           log(n, total)""",
    ),
    "this": (
        "Account account; account.tip(); log(account.balance);",
        "account = Account(); account.tip(); log(account.balance)",
    ),
    "overloads": (
        """log(User(5, "x").id, Box<int>(6).item, width(1), width("a"));
           log(meet(Animal(), Animal()), meet(Puppy(), Animal()), meet(Animal(), Dog()));""",
        """log(User(5, "x").id, Box[int](6).item, width(1), width("a"))
           log(meet(Animal(), Animal()), meet(Puppy(), Animal()), meet(Animal(), Dog()))""",
    ),
    "scoped": ("Guard guard; log(guard.held);", "with Guard() as guard: log(guard.held)"),
    "auto": (
        "auto x = 0.5; x = 3; x /= 2; log(x);",
        "x = auto(0.5); x.value = 3; x.value /= 2; log(x.value)",
    ),
    "log": ('log(); log(1); log(2, 3.5, "four");', 'log(); log(1); log(2, 3.5, "four")'),
}

# C++, what the compiler says, Python, what the TypeError says.
REFUSED = {
    "float id": ('User(5.5, "x");', "deleted", 'User(5.5, "x")', "float.*deleted"),
    "bool id": ('User(true, "x");', "deleted", 'User(True, "x")', "bool.*deleted"),
    "ambiguity": ("meet(Dog(), Dog());", "ambiguous", "meet(Dog(), Dog())", "ambiguous"),
    "specialisation": ("Box<double>(1.5);", "deleted", "Box[float](1.5)", "deleted"),
    "copy": ("Handle a; Handle b = a;", "deleted", "copy.copy(Handle())", "deleted"),
    "captured copy": ("Handle h; [h] {};", "deleted", "capture(h=Handle())(lambda: h)", "deleted"),
    "new": ("(new Guard)->held;", "deleted", "Guard().held", "deleted"),
    "empty auto": ("auto x;", "no initializer", "auto()", "missing"),
    "retyped auto": ('auto x = 1; x = "a";', "conversion", 'auto(1).value = "a"', "deduced as int"),
    "not captured": (
        "int n = 0; [] { return n; };",
        "not captured",
        "n = 0; capture()(lambda: n)",
        "not captured",
    ),
    "not mutable": (
        "int n = 0; [n] { n = 1; }();",
        "read-only",
        'n = 0\n@capture("n")\ndef f(): nonlocal n; n = 1\nf()',
        "assigned to 'n'",
    ),
}


def compile_cpp(source, *options):
    command = ["g++", "-std=c++11", "-x", "c++", "-", *options]
    english = os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, input=source, env=english, capture_output=True, text=True)


def run_python(body):
    exec(f"{PYTHON_DECLARATIONS}\ndef main():\n{indent(inspect.cleandoc(body), ' ')}\nmain()", {})


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Return one program for all accepted cases, which runs the one that its argument names."""
    cases = [f'if (name == "{name}") {{ {cpp} }}' for name, (cpp, _) in ACCEPTED.items()]
    main = f"int main(int, char** argv) {{ std::string name = argv[1]; {' '.join(cases)} }}"
    path = tmp_path_factory.mktemp("cpp") / "cases"
    compiled = compile_cpp(CPP_LIBRARY + CPP_DECLARATIONS + main, "-o", path)
    assert compiled.returncode == 0, compiled.stderr
    return path


@pytest.mark.parametrize("name", ACCEPTED)
def test_both_languages_print_the_same(name, program, capsys):
    expected = subprocess.check_output([program, name], text=True)
    run_python(ACCEPTED[name][1])
    assert capsys.readouterr().out == expected != ""


@pytest.mark.parametrize("name", REFUSED)
def test_what_does_not_compile_is_refused(name):
    cpp, diagnosis, python, message = REFUSED[name]
    compiled = compile_cpp(f"{CPP_DECLARATIONS} int main() {{ {cpp} }}", "-fsyntax-only")
    assert re.search(f"error: .*{diagnosis}", compiled.stderr)
    with pytest.raises(TypeError, match=message):
        run_python(python)
