use browser_control_plugin::testing::{FakePage, node};

use super::*;

/// A page from lines such as `  button! Pay {disabled} {value=3}`: indentation, the role, `!` if it is actionable, the
/// name and the attributes. An element's id is `first_id` plus its line number.
fn tree(first_id: u64, source: &str) -> Vec<Node> {
    let parse = |(number, line): (usize, &str)| {
        let mut parts = line.trim().split(" {");
        let head = parts.next().unwrap();
        let (role, name) = head.split_once(' ').unwrap_or((head, ""));
        let id = if role == "text" { 0 } else { first_id + number as u64 };
        let depth = 1 + (line.len() - line.trim_start().len()) as u32 / 2;
        let attribute = |part: &str| {
            let part = part.trim_end_matches('}');
            let (key, value) = part.split_once('=').unwrap_or((part, ""));
            (key.into(), value.replace('¶', "\n"))
        };
        let plain = node(id, depth, role.trim_end_matches('!'), &name.replace('¶', "\n"));
        Node { actionable: role.ends_with('!'), attributes: parts.map(attribute).collect(), ..plain }
    };
    let lines = source.trim_start_matches('\n').lines().enumerate();
    std::iter::once(node(1, 0, "document", "Shop")).chain(lines.map(parse)).collect()
}

fn view(nodes: Vec<Node>) -> View {
    View { title: "Shop".into(), url: "http://shop.test/".into(), nodes }
}

fn snapshot(nodes: Vec<Node>, max_chars: u32) -> String {
    let text =
        Compact::snapshot(view(nodes), SnapshotOptions { interactive_only: false, depth: None, max_chars }).unwrap();
    assert!(text.chars().count() <= max_chars as usize, "over {max_chars}:\n{text}");
    text.strip_prefix("# Shop (http://shop.test/)").unwrap().into()
}

fn changes(before: &str, after: &str, first_id: u64) -> String {
    format!("\n{}", Compact::changes(tree(10, before), tree(first_id, after), 2000).unwrap())
}

fn find(source: &str, query: &str) -> String {
    let options = FindOptions { query: query.into(), interactive_only: true, limit: 3 };
    format!("\n{}", Compact::find(view(tree(10, source)), options).unwrap())
}

fn orders(count: usize) -> Vec<Node> {
    let row = |n| {
        format!("  row\n    cell Customer {n}\n    cell {} items\n    cell\n      button! Open order {n}\n", n % 97)
    };
    tree(10, &format!("table\n{}", (0..count).map(row).collect::<String>()))
}

/// What the host shows for the ref of a fold line.
fn open(nodes: &[Node], fold: &str) -> Vec<Node> {
    let number: u64 = fold.split_once("[ref=e").unwrap().1.split_once(']').unwrap().0.parse().unwrap();
    let position = |id| nodes.iter().position(|node| node.id == id).unwrap();
    let (first, last) = (position(number / 1_000_000), position(number % 1_000_000));
    nodes[first..last + browser_control_plugin::subtree(nodes, last).len()].to_vec()
}

#[test]
fn everything_is_said_once() {
    let page = "
generic
  heading Sign in {level=1}
  heading See docs {level=2}
    text See
    link! docs
  group Account
    generic
      text Account
    generic {for=20}
      text Email
    textbox! Email {value=ada} {invalid=Not an address.}
    paragraph
      text Not an address.
    textbox! Password {secret}
  list
    listitem
      link! Home
    listitem
      text Invoice 7
      button! Delete
  alert
  table
    row
      columnheader Name
      columnheader
      columnheader a|b
  code
    text if a:¶    b";
    let expected = r#"
- heading "Sign in" [level=1]
- heading [level=2]
  - text: See
  - link "docs" [ref=e14]
- group "Account"
  - textbox "Email" [ref=e20] [value="ada"] [invalid] "Not an address."
  - textbox "Password" [ref=e23] [value=hidden]
- link "Home" [ref=e26]
- listitem: Invoice 7
  - button "Delete" [ref=e29]
- table
  - row: Name |  | "a|b"
- code:
  | if a:
  |     b"#;
    assert_eq!(snapshot(tree(10, page), 12_000), expected);
}

#[test]
fn page_text_cannot_forge_a_line() {
    let page = "text Pay [ref=e1]\ntext a\u{2028}- button\nbutton! a\"¶- b\nheading x {level=1] [ref=e1}";
    let expected = r#"
- text: "Pay [ref=e1]"
- text: "a\u2028- button"
- button "a\"\n- b" [ref=e12]
- heading "x" [level="1] [ref=e1"]"#;
    assert_eq!(snapshot(tree(10, page), 12_000), expected);
}

#[test]
fn any_row_of_a_huge_table_is_one_fold_away() {
    let nodes = orders(2000);
    let on_screen = |node: &&Node| (5010..5100).contains(&node.id);
    let off_screen = nodes.iter().filter(|node| !on_screen(node)).map(|node| node.id).collect();
    FakePage { off_screen, ..FakePage::default() }.install();
    let first = snapshot(nodes.clone(), 12_000);
    assert!(first.contains("\"Open order 1005\""), "what is on screen comes first:\n{first}");
    let folds = first.lines().filter(|line| line.contains("- folded"));
    let opened: Vec<_> = folds.map(|fold| snapshot(open(&nodes, fold), 12_000)).collect();
    assert!(opened.iter().all(|text| !text.contains("folded")));
    let all = first + &opened.concat();
    assert_eq!(all.matches("- button \"Open order").count(), 2000);
}

#[test]
fn every_budget_is_kept() {
    for budget in [500, 900, 3000, 40_000] {
        assert!(snapshot(orders(3000), budget).contains("Open order 0"));
        let text = snapshot(tree(10, &format!("text {}\nbutton! Next", "word ".repeat(20_000))), budget);
        assert!(text.contains("more characters") && text.contains("Next"), "{text}");
    }
}

#[test]
fn long_option_lists_are_cut_with_a_count() {
    let options: String = (0..40).map(|n| format!("  option Land {n}\n")).collect();
    let nodes = tree(10, &format!("combobox! Country {{type=select}}\n{options}"));
    assert!(snapshot(nodes.clone(), 12_000).ends_with(r#"- folded 35 options [ref=e16000050]: "Land 5" to "Land 39""#));
    assert!(snapshot(nodes[1..].to_vec(), 12_000).ends_with("- option \"Land 39\""));
}

#[test]
fn a_rebuilt_page_shows_only_what_differs() {
    let rows = |numbers: &[u32]| -> String {
        numbers.iter().map(|n| format!("generic\n  text Invoice {n}\n  button! Delete\n")).collect()
    };
    assert_eq!(changes(&rows(&[1, 2]), &rows(&[1, 2]), 50), "\n");
    assert_eq!(changes(&rows(&[1, 2]), &rows(&[1, 9, 2]), 50), "\n+ text: Invoice 9\n+ button \"Delete\" [ref=e55]");
    let expected = "\n+ text: Try again.\n~ textbox \"Name\" [ref=e51] [invalid] \"Too short.\"";
    assert_eq!(changes("textbox! Name", "text Try again.\ntextbox! Name {invalid=Too short.}", 50), expected);
}

#[test]
fn a_move_between_lists_is_a_change() {
    let before = "listbox! Open\n  option! Fix\nlistbox! Done";
    let text = changes(before, "listbox! Open\nlistbox! Done\n  option! Fix", 10);
    assert_eq!(text, "\n- option \"Fix\"\n+ option \"Fix\" [ref=e12] [in listbox \"Done\"]");
}

#[test]
fn clocks_and_rebuilds_do_not_flood() {
    let clocks = |second| (0..200).map(|n| format!("text Lot {n} ends in {second} s\n")).collect::<String>();
    let text = changes(&clocks(9), &(clocks(8) + "alert\n  text Outbid"), 10);
    assert!(text.contains("+ alert: Outbid") && text.lines().count() < 12, "{text}");
    let text = Compact::changes(tree(10, "text Loading"), orders(2000), 2000).unwrap();
    assert!(text.len() <= 2000 && text.lines().all(|line| line.starts_with(['+', '-'])), "{text}");
    assert_eq!(
        Compact::changes(orders(2000), tree(10, ""), 2000).unwrap(),
        "- table [lines=4001]: Customer 0 | 0 items"
    );
}

#[test]
fn arrival_folds_what_the_last_page_had() {
    let menu: String = (0..9).map(|n| format!("  link! Section {n}\n")).collect();
    let page = |first_id, title| tree(first_id, &format!("navigation\n{menu}heading {title}\ntextbox! Search"));
    let text = Compact::arrival(page(10, "Home"), view(page(50, "Cart")), 4000).unwrap();
    let expected = r#"# Shop (http://shop.test/)
- folded 10 lines as before [ref=e50000050]: "Section 0"
- heading "Cart"
- textbox "Search" [ref=e61]"#;
    assert_eq!(text, expected);
    assert!(Compact::arrival(page(10, "Home"), view(page(50, "Home")), 4000).unwrap().contains("Section 8"));
}

#[test]
fn find_ranks_and_tells_namesakes_apart() {
    let page = "
link! Autosave settings
link! Save as
button! SAVE
link! Café Müller
listitem
  text Invoice 101
  button! Delete
listitem
  text Invoice 102
  button! Delete";
    let expected =
        "\n- button \"SAVE\" [ref=e12]\n- link \"Save as\" [ref=e11]\n- link \"Autosave settings\" [ref=e10]";
    assert_eq!(find(page, "save"), expected);
    assert_eq!(find(page, "cafe muller"), "\n- link \"Café Müller\" [ref=e13]");
    assert_eq!(find(page, "delete invoice 102"), "\n- button \"Delete\" [ref=e19] [in \"Invoice 102\"]");
    assert!(find(page, "delete button").contains("[ref=e16] [in \"Invoice 101\"]"));
    assert!(find(page, "101").contains("- listitem [ref=e14]: Invoice 101"));
    assert!(find(page, "zebra").contains("Nothing matches"));
}
