//! Files as people save them give the clean file's result.

use distgl::internals::{Config, Loader};

use crate::{Folder, variables};

fn saved_forms(clean: &str) -> Vec<(&'static str, Vec<u8>)> {
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    vec![
        ("BOM", format!("\u{feff}{clean}").into()),
        ("CRLF", clean.replace('\n', "\r\n").into()),
        ("CR", clean.replace('\n', "\r").into()),
        ("UTF-16LE", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16BE", windows.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("UTF-16 without BOM", clean.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("trailing spaces", clean.replace('\n', " \t \n").into()),
        ("blank lines", format!("\n{}", clean.replace('\n', "\n\n  \n")).into()),
        ("comments", format!("# é\n{}", clean.replace('\n', "\n# note\n")).into()),
        ("no final newline", clean.trim_end().into()),
    ]
}

fn assert_all_equal(clean: &str, read: impl Fn(&[u8]) -> String) {
    let expected = read(clean.as_bytes());
    assert!(expected.contains("é"), "{expected}");
    for (form, bytes) in saved_forms(clean) {
        assert_eq!(read(&bytes), expected, "{form}");
    }
}

#[test]
fn inventories() {
    let folder = Folder::new();
    for clean in [
        "[master]\n10.0.0.1\n[worker]\nn[1:2] a=1\n[all:children]\nworker\n[all:vars]\nb=é\n",
        "master:\n  hosts:\n    10.0.0.1:\n  vars:\n    b: é\n",
    ] {
        assert_all_equal(clean, |bytes| {
            let inventory = folder.inventory(bytes).unwrap();
            inventory.listing(inventory.hosts(), |host| variables(&inventory, host)).to_string()
        });
    }
}

#[test]
fn yaml_files() {
    let folder = Folder::new();
    assert_all_equal("---\n- hosts: all\n  vars:\n    a: 'é'\n    b: [1]\n    c: yes\n", |bytes| {
        Loader::default().load(&folder.write("play.yml", bytes)).unwrap().to_string()
    });
}

#[test]
fn settings() {
    let folder = Folder::new();
    assert_all_equal("[defaults]\nforks = 3\nremote_user = é\n", |bytes| {
        let path = folder.write("ansible.cfg", bytes);
        format!("{:?}", Config::read(Some(&path), &Default::default()).unwrap())
    });
}
