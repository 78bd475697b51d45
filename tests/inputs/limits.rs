//! Input past a stated limit is refused, and input of a realistic size is not.

use std::path::Path;

use distgl::yaml::Loader;

use crate::{assert_refused, inventory, variables, yaml};

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|index| line(index, index - 1) + "\n").collect()
}

#[test]
fn file_size() {
    assert_refused(Loader::default().load(Path::new("/dev/zero")), "limit of 16 MiB");
}

#[test]
fn nesting() {
    assert!(yaml(&("[".repeat(100) + &"]".repeat(100))).is_ok());
    assert_refused(yaml(&"[".repeat(100_000)), "limit of 100");
    assert_refused(yaml(&"- ".repeat(100_000)), "limit of 100");
    let through_aliases = lines(200, |this, last| format!("- &a{this} [*a{last}]"));
    assert_refused(yaml(&format!("- &a0 x\n{through_aliases}")), "limit of 100");
    let groups = lines(200, |this, last| format!("[g{this}:children]\ng{last}"));
    assert_refused(inventory(&format!("[g0]\n{groups}")), "limit of 100");
    let brackets = "[".repeat(100_000);
    let deep = inventory(&format!("node a={brackets}")).unwrap();
    assert_eq!(variables(&deep, "node")["a"].as_str(), Some(&*brackets));
}

#[test]
fn aliases() {
    let doubling = lines(60, |this, last| format!("- &a{this} [*a{last}, *a{last}]"));
    assert_refused(yaml(&format!("- &a0 x\n{doubling}")), "limit of 500000 values");
    let long_text = format!("- &a {}\n{}", "x".repeat(100_000), "- *a\n".repeat(1000));
    assert_refused(yaml(&long_text), "limit of 500000 values");
}

#[test]
fn host_ranges() {
    assert_eq!(inventory("n[0000:9999]").unwrap().select("all:!n00*").unwrap().len(), 9900);
    for range in ["n[0:18446744073709551615]", "n[0:999][0:999]", "a[1:60000]\nb[1:60000]"] {
        assert_refused(inventory(range), "limit of 100000 hosts");
    }
    assert_refused(inventory(&"n ".repeat(20_000)), "limit of 10000 words");
    assert_refused(inventory(&"n".repeat(300)), "limit of 255 bytes");
}
