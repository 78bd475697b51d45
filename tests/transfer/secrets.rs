//! The files that `push` leaves out.

use crate::shared_lab;

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn push_leaves_out_secrets_unless_one_is_the_source() {
    let lab = shared_lab(1);
    for (name, content) in [
        ("sub/.secrets.yml", "a: 1"),
        ("key", "vault key"),
        ("other-key", "another key"),
        ("sealed.yml", "a: 1"),
        ("nested.yml", "services: [{db: {password: hunter22}}]"),
        ("url.json", r#"{"index": "https://ada:hunter23@example.org"}"#),
        ("plain.yml", "{use_auth: true, max_tokens: 4096, token_file: /etc/token}"),
    ] {
        lab.write(&format!("p/{name}"), content);
    }
    lab.write("ansible.cfg", "[defaults]\nvault_password_file = p/key\n");
    lab.distgl("vault encrypt p/sealed.yml").success();
    let flags = "-i hosts --vault-id b@p/other-key -e @p/sealed.yml -e p/nested.yml \
        -e ./p/url.json -e @p/plain.yml";
    let arrived = || lab.in_hub("cd ../share; find . -type f | sort | xargs").stdout;

    lab.distgl(&format!("push p {flags}"))
        .success()
        .says("key, nested.yml, other-key, sealed.yml, sub/.secrets.yml, url.json");
    assert_eq!(arrived(), "./plain.yml\n");

    lab.distgl(&format!("push p/sub/.secrets.yml {flags}")).success().never_says("leaving out");
    lab.distgl(&format!("push p/nested.yml {flags}")).success();
    lab.distgl(&format!("push p --delete {flags}")).success();
    assert_eq!(arrived(), "./.secrets.yml ./nested.yml ./plain.yml\n");
}
