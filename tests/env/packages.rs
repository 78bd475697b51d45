//! Packages that must be built: folders, repositories, and whole projects.

use crate::site::{Site, VENVS};
use crate::support::HUB;

/// A package whose version is that of the torch that it was built with.
fn write_extension(site: &Site, name: &str) {
    let setup = format!(
        "import pathlib, setuptools, torch\n\
         pathlib.Path('{name}.py').write_text(f'__version__ = {{torch.__version__!r}}')\n\
         setuptools.setup(name='{name}', version='1.0', py_modules=['{name}'])"
    );
    site.write(&format!("{name}/setup.py"), setup);
}

fn write_library(site: &Site, folder: &str, name: &str, more: &str) {
    let project = format!(
        "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n\
         [tool.setuptools]\npy-modules = ['{name}']\n\
         [project]\nname = '{name}'\nversion = '1.0'\nrequires-python = '>=3.9'\n{more}"
    );
    site.write(&format!("{folder}/pyproject.toml"), project);
    site.write(&format!("{folder}/{name}.py"), "__version__ = 'first'");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn folders_and_repositories_are_built_once_with_the_venvs_torch() {
    let site = Site::new(2);
    site.on(1, "apt-get update; apt-get install -y --no-install-recommends git").success();
    ["ops", "kernels"].iter().for_each(|name| write_extension(&site, name));
    write_library(&site, "my lib", "mylib", "dependencies = ['networkx']");
    site.in_hub(
        "cd kernels; git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm a
         git clone -q --bare . ../../www/files/kernels.git; git -C ../../www/files/kernels.git update-server-info",
    )
    .success();
    let sources =
        format!("./ops\ngit+http://ada:ZEBRA22@{HUB}/private/files/kernels.git\n-e './my lib'\n");

    site.sync(&format!("{sources}torch==1.12.1")).success().says("mylib is installed as it is now");
    assert_eq!([site.version("gnn", "ops"), site.version("gnn", "kernels")], ["1.12.1"; 2]);
    let frozen = site.in_venv("gnn", "pip freeze");
    assert_eq!(frozen, "kernels==1.0\nmylib==1.0\nnetworkx==3.2.1\nops==1.0\ntorch==1.12.1");
    site.env("sync gnn").success().says("up to date").never_says("building");

    site.write("my lib/mylib.py", "__version__ = 'second'");
    site.sync(&format!("{sources}torch==1.12.1")).success().says("building mylib\n");
    assert_eq!(site.version("gnn", "mylib"), "second");

    site.distgl("push -i inventory.ini 'my lib' 'my lib'").success();
    site.sync(&format!("{sources}torch==2.1.1")).success().says("mylib is editable");
    assert_eq!([site.version("gnn", "ops"), site.version("gnn", "kernels")], ["2.1.1"; 2]);
    site.write_shared("my lib/mylib.py", "__version__ = 'edited in place'");
    assert_eq!(site.version("gnn", "mylib"), "edited in place");

    site.on(1, &format!("grep -r ZEBRA {VENVS}")).exits(1);
    let lock = site.env("export gnn").success().says("path = \"ops\"").never_says("ZEBRA").stdout;
    site.write("pylock.toml", lock.replace("/private/", "/"));
    site.env("sync again --lock pylock.toml").success();
    assert_eq!(site.version("again", "kernels"), "2.1.1");
    site.sync("./nowhere").exits(2).says("./nowhere is neither on the controller");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_project_gets_the_versions_of_its_uv_lock() {
    let site = Site::new(2);
    write_library(&site, "support", "support", "");
    let needs = "dependencies = ['networkx', 'support', \"backport; os_name == 'nt'\"]\n\
                 optional-dependencies = {more = ['numpy']}\n\
                 [dependency-groups]\ndev = ['broken']\n\
                 [tool.uv.sources]\nsupport = {path = '../support'}";
    write_library(&site, "app", "app", needs);
    site.write("app/.secrets.yml", "password: ZEBRA22");
    site.env("sync gnn --project app --extra more").success();
    let frozen = site.in_venv("gnn", "pip freeze");
    assert_eq!(frozen, "app==1.0\nnetworkx==3.2.1\nnumpy==2.0.2\nsupport==1.0");
    site.on(1, &format!("grep -r ZEBRA {VENVS}")).exits(1);

    site.in_hub(&format!(
        "python3 -m zipfile -e ../www/simple/uv/*.whl /tmp/uv; chmod +x /tmp/uv/*/scripts/uv
         /tmp/uv/*/scripts/uv lock --project app --no-cache --default-index http://{HUB}/simple"
    ))
    .success();
    site.publish("simple", "networkx 3.3");
    site.env("sync locked --project app").success().never_says("does not match");
    assert_eq!(site.in_venv("locked", "pip freeze"), "app==1.0\nnetworkx==3.2.1\nsupport==1.0");
    site.env("sync locked --project app --group dev").exits(2).says("`import broken` fails");

    write_library(&site, "app", "app", &needs.replace("'networkx',", "'networkx', 'torch',"));
    site.env("sync locked --project app").success().says("uv.lock does not match").says("+ torch");
    assert_eq!(site.version("locked", "networkx"), "3.2.1");
    site.env("sync locked --project app --python 3.8").exits(1).says("rules out Python 3.8");

    let dynamic = "dynamic = ['dependencies']\n\
                   [tool.setuptools.dynamic]\ndependencies = {file = ['needs.txt']}";
    write_library(&site, "old", "old", dynamic);
    site.write("old/needs.txt", "broken");
    site.env("sync gnn --project old").exits(2).says("`import broken` fails");
}
