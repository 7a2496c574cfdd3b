use super::*;
use crate::index::tests::index_of;

const KILN: &str = "class Oven:\n    def vent(self): pass\n\nclass Kiln(Oven):\n    def __init__(self, size):\n        \
                    self.probe = Probe()\n    def fire(\n        self,\n        cone,\n    ):\n        pass\n\n\
                    class Probe:\n    def read(self): pass\n\ndef build():\n    return Kiln(1)\n";
const WHOLE_KILN: &str = "class Kiln(Oven):\n    def __init__(self, size):\n    def fire(self, cone):\n    \
                          self.probe = Probe()\nclass Oven:\n    def vent(self):\n";

/// The outlines that the cursor refers to, with each one's members in the order of their file.
fn referred(files: &[(&str, &str)], path: &str, text: &str) -> String {
    let (index, cursor) = (index_of(files), Cursor::marked(path, text));
    let outlines = Scope::new(&cursor, &index).referred(&index, &cursor.before);
    outlines.iter().map(|outline| outline.passage("", 1).text).collect()
}

fn in_python(text: &str) -> String {
    referred(&[("shop/ovens.py", KILN), ("other/toys.py", "class Kiln:\n    def wrong(self): pass\n")], "a.py", text)
}

#[test]
fn a_receivers_type_is_found_however_it_was_bound() {
    for text in ["k = Kiln(3)\nk.▮", "def f(k: Kiln):\n    k.▮", "k = build()\nk.▮", "build().▮", "kiln.▮", "Kiln.▮"]
    {
        assert_eq!(in_python(&format!("from shop.ovens import Kiln, build\n{text}")), WHOLE_KILN, "{text}");
    }
    assert_eq!(
        in_python("from shop.ovens import Kiln\nclass Mine(Kiln):\n    def f(self):\n        self.▮"),
        WHOLE_KILN
    );
    assert_eq!(in_python("from shop.ovens import Kiln\nk.probe.▮"), "class Probe:\n    def read(self):\n");
    assert_eq!(in_python("k = 3\nk.▮"), "");
}

#[test]
fn a_module_shows_its_top_level_under_any_name() {
    let top = "class Oven:\nclass Kiln(Oven):\nclass Probe:\ndef build():\n";
    assert_eq!([in_python("from shop import ovens\novens.▮"), in_python("import shop.ovens as ov\nov.▮")], [top, top]);
}

#[test]
fn a_call_shows_its_signature() {
    let called = |text| in_python(&format!("from shop.ovens import Kiln\nk = Kiln(1)\n{text}"));
    assert_eq!(called("k.fire(\n    ▮"), "class Kiln(Oven):\n    def fire(self, cone):\n");
    assert_eq!(called("Kiln(▮"), "class Kiln(Oven):\n    def __init__(self, size):\n");
}

#[test]
fn members_are_found_in_each_language() {
    for (extension, definition, text) in [
        ("ts", "export class Kiln { fire() {} }", "import { Kiln } from './b';\nconst k = new Kiln();\nk.▮"),
        ("rs", "struct Kiln;\nimpl Kiln { fn new() -> Self {} fn fire(&self) {} }", "let k = Kiln::new();\nk.▮"),
        ("go", "package a\ntype Kiln struct{}\nfunc (k *Kiln) fire() {}", "func f(k *Kiln) {\n\tk.▮"),
        ("java", "class Kiln { void fire() {} }", "class A { void f(Kiln k) { k.▮"),
        ("cs", "class Kiln { void fire() {} }", "var k = new Kiln();\nk.▮"),
        ("c", "typedef struct { int fire; } Kiln;", "void f(Kiln *k) { k->▮"),
        ("cpp", "class Kiln { void fire(); };", "void f(const Kiln &k) { k.▮"),
    ] {
        let outline = referred(&[(&format!("b.{extension}"), definition)], &format!("a.{extension}"), text);
        assert!(outline.contains("fire"), "{extension}: {outline}");
    }
}

#[test]
fn what_was_deleted_from_the_open_file_does_not_come_back() {
    let now = "class Kiln(Oven):\n    def __init__(self, size):\n        self.▮";
    assert_eq!(referred(&[("a.py", KILN)], "a.py", now), "class Kiln(Oven):\n    def __init__(self, size):\n");
}

#[test]
fn an_import_that_is_not_used_yet_comes_first() {
    let index = index_of(&[("ovens.py", KILN)]);
    let cursor = Cursor::marked("a.py", "from ovens import Kiln, Oven, Probe\nKiln()\nProbe()\n▮");
    let scope = Scope::new(&cursor, &index);
    let order: Vec<_> = scope.imported_outlines(&index).map(|outline| outline.signature).collect();
    assert_eq!(order, ["class Oven:", "class Probe:", "class Kiln(Oven):"]);
}

#[test]
fn a_generated_type_is_outlined_only_in_part() {
    let methods: String = (0..3000).map(|number| format!("    def m{number}(self): self.f{number} = 1\n")).collect();
    let outline = referred(&[("b.py", &format!("class Kiln:\n{methods}"))], "a.py", "Kiln.▮");
    assert_eq!(outline.lines().count(), 1 + 2 * outline::MOST_MEMBERS);
}
