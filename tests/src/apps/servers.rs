//! The applications, each started afresh on loopback from what `./dev apps` installed.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::{Response, Site, repository, signal, target_folder, until};
use tempfile::TempDir;

pub const ADMIN_PASSWORD: &str = "study-pass-1";
pub const API_FAILURE: &str = "no stock record for sku 'string'";

pub struct Server {
    pub origin: String,
    pub folder: TempDir,
    process: Child,
}

fn installed() -> PathBuf {
    target_folder().join("apps")
}

/// One of the installed programs, with `folder` as its home.
fn program(name: &str, folder: &Path) -> Command {
    let programs = installed().join("bin");
    let mut command = Command::new(programs.join(name));
    command.current_dir(folder).env("HOME", folder).env("DJANGO_SUPERUSER_PASSWORD", ADMIN_PASSWORD);
    command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    command
}

fn run(name: &str, folder: &Path, arguments: &[&str]) -> String {
    let output = program(name, folder).args(arguments).output().expect("./dev apps installs the applications");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

impl Server {
    pub fn django() -> Self {
        let folder = TempDir::new().unwrap();
        run("django-admin", folder.path(), &["startproject", "demo", "."]);
        run("python", folder.path(), &["manage.py", "migrate"]);
        let admin = ["manage.py", "createsuperuser", "--noinput", "--username=admin", "--email=a@example.test"];
        run("python", folder.path(), &admin);
        Self::start(folder, "python", |port| format!("manage.py runserver 127.0.0.1:{port} --noreload"))
    }

    pub fn jupyter() -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::create_dir(folder.path().join("notebooks")).unwrap();
        run("jupyter-labextension", folder.path(), &["disable", "@jupyterlab/apputils-extension:announcements"]);
        Self::start(folder, "jupyter-lab", |port| {
            format!(
                "--allow-root --no-browser --ip=127.0.0.1 --port={port} --IdentityProvider.token=study \
                 --ServerApp.root_dir=notebooks --LabApp.news_url=None --LabApp.extension_manager=readonly \
                 --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
            )
        })
    }

    fn start(folder: TempDir, name: &str, arguments: impl Fn(u16) -> String) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = program(name, folder.path());
        command.args(arguments(address.port()).split_whitespace());
        let process = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { origin: format!("http://{address}"), folder, process };
        until(&format!("{name} listens"), || TcpStream::connect(address).is_ok());
        server
    }

    /// What a Python expression gives in Django's shell, where the models are imported.
    pub fn ask_django(&self, expression: &str) -> String {
        let statement = format!("print({expression})");
        run("python", self.folder.path(), &["manage.py", "shell", "--verbosity=0", "--command", &statement])
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Jupyter stops its kernels on this signal.
        signal(self.process.id().into(), "TERM");
        let _ = self.process.wait();
    }
}

/// Swagger UI, on an API whose one write fails.
pub fn swagger() -> Site {
    let site = Site::serving(installed().join("package"));
    let setup = std::fs::read_to_string(installed().join("package/swagger-initializer.js")).unwrap();
    // As shipped, it loads a public API and sends it to a validator.
    let local =
        setup.replace(r#""https://petstore.swagger.io/v2/swagger.json""#, r#""/spec.json", validatorUrl: null"#);
    assert_ne!(local, setup);
    site.route("/swagger-initializer.js", move |_| Response::new("text/javascript", local.clone()));
    let spec = std::fs::read(repository().join("fixtures/apps/orders-api.json")).unwrap();
    site.route("/spec.json", move |_| Response::new("application/json", spec.clone()));
    site.route("/orders", |_| Response::new("application/json", format!(r#"{{"error":"{API_FAILURE}"}}"#)).status(500));
    site
}
