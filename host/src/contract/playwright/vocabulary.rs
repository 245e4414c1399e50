//! What the pinned Playwright releases take, and what each request is in our terms.
//!
//! A row is a request's name, its parameters and our tool. `!` marks a required parameter, `--` a flag, and `>` gives
//! the name that it has with us. `NAME=JSON` after the tool is an argument that the request's name implies. Where we
//! have no such tool, the last column just names the action.

use serde::Serialize;

/// Where a vocabulary was read.
#[derive(Debug, Serialize)]
pub struct Source {
    pub tag: &'static str,
    pub commit: &'static str,
    pub address: &'static str,
}

pub const CLI_SOURCE: Source = Source {
    tag: "v0.1.21",
    commit: "74354ecc7a43da16d91a9bc54fa8db8283a3fcf5",
    address: "https://github.com/microsoft/playwright-cli",
};

pub const MCP_SOURCE: Source = Source {
    tag: "v0.0.82",
    commit: "f1257a5a67aff872f947fae274759f7d54853862",
    address: "https://github.com/microsoft/playwright-mcp",
};

pub type Row = [&'static str; 3];

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Text,
    Boolean,
    Number,
    Texts,
    OneOf(&'static str),
    Anything,
}

/// By Playwright's name for the parameter.
pub fn type_of(request: &str, parameter: &str) -> Type {
    match parameter {
        "accept" | "all" | "annotate" | "boxes" | "clear" | "cursor" | "doubleClick" | "full-page" | "fullPage"
        | "global" | "headed" | "hide" | "hires" | "httpOnly" | "json" | "kill" | "mobile" | "persistent" | "raw"
        | "secure" | "slowly" | "static" | "step" | "submit"
            if !request.contains("actions") =>
        {
            Type::Boolean
        }
        "clickCount" | "delay" | "deltaX" | "deltaY" | "depth" | "duration" | "dx" | "dy" | "endX" | "endY"
        | "expires" | "fps" | "h" | "height" | "idle-timeout" | "index" | "port" | "startX" | "startY" | "status"
        | "time" | "w" | "width" | "x" | "y" => Type::Number,
        "files" | "header" | "headers" | "items" | "modifiers" | "paths" | "values" => Type::Texts,
        "action" => Type::OneOf("list new close select"),
        "button" => Type::OneOf("left right middle"),
        "colorScheme" | "scheme" => Type::OneOf("light dark"),
        "level" | "min-level" => Type::OneOf("error warning info debug"),
        "part" => Type::OneOf("request-headers request-body response-headers response-body"),
        "reducedMotion" | "motion" => Type::OneOf("reduce no-preference"),
        "sameSite" => Type::OneOf("Strict Lax None"),
        "scale" => Type::OneOf("css device"),
        "state" => Type::OneOf("online offline"),
        "type" if request.ends_with("screenshot") => Type::OneOf("png jpeg webp"),
        "data" | "fields" | "size" | "style" => Type::Anything,
        _ => Type::Text,
    }
}

pub const CLI_FLAGS: &str = "--session --json --raw";

#[rustfmt::skip]
pub const CLI: &[Row] = &[
    ["open", "url --browser --config --device --mobile --headed --persistent --profile --idle-timeout", "navigate"],
    ["goto", "url!", "navigate"],
    ["go-back", "", r#"navigate history="back""#],
    ["go-forward", "", r#"navigate history="forward""#],
    ["reload", "", r#"navigate history="reload""#],
    ["snapshot", "target --filename>save_to --depth --boxes", "snapshot"],
    ["find", "text>query --regex", "find"],
    ["click", "target! button --modifiers", "click"],
    ["dblclick", "target! button --modifiers", "click count=2"],
    ["check", "target!", "click checked=true"],
    ["uncheck", "target!", "click checked=false"],
    ["hover", "target!", "hover"],
    ["fill", "target! text! --submit", "type"],
    ["type", "text! --submit", "type_at_focus"],
    ["select", "target! val!>values", "select_option"],
    ["press", "key!", "press_key"],
    ["drag", "startTarget! endTarget!", "drag"],
    ["upload", "files!>paths", "file_upload"],
    ["dialog-accept", "prompt>prompt_text", "handle_dialog accept=true"],
    ["dialog-dismiss", "", "handle_dialog accept=false"],
    ["eval", "func!>expression target --filename>save_to", "eval"],
    ["tab-list", "", "tab_list"],
    ["tab-new", "url", "tab_new"],
    ["tab-close", "index>tab_index", "tab_close"],
    ["tab-select", "index!>tab_index", "tab_select"],
    ["screenshot", "target --filename>save_to --type>format --full-page>full_page --hires", "take_screenshot"],
    ["pdf", "--filename>save_to", "pdf_save"],
    ["mousewheel", "dx! dy!", "scroll"],
    ["resize", "w!>width h!>height", "emulate"],
    ["set-color-scheme", "scheme!>color_scheme", "emulate"],
    ["set-reduced-motion", "motion!>reduced_motion", "emulate"],
    ["set-forced-colors", "colors!>forced_colors", "emulate"],
    ["set-contrast", "contrast!", "emulate"],
    ["set-media", "media!", "emulate"],
    ["clear-color-scheme", "", r#"emulate color_scheme="clear""#],
    ["clear-reduced-motion", "", r#"emulate reduced_motion="clear""#],
    ["clear-forced-colors", "", r#"emulate forced_colors="clear""#],
    ["clear-contrast", "", r#"emulate contrast="clear""#],
    ["clear-media", "", r#"emulate media="clear""#],
    ["network-state-set", "state!>offline", "emulate"],
    ["console", "min-level>level --clear", "console_messages"],
    ["requests", "--static>include_static --filter>url_pattern --clear", "network_requests"],
    ["request", "index! --filename>save_to", "network_body"],
    ["request-headers", "index! --filename>save_to", r#"network_body part="request-headers""#],
    ["request-body", "index! --filename>save_to", r#"network_body part="request-body""#],
    ["response-headers", "index! --filename>save_to", r#"network_body part="response-headers""#],
    ["response-body", "index! --filename>save_to", r#"network_body part="response-body""#],
    ["route", "pattern! --status --body --content-type>content_type --header>headers --remove-header>remove_headers", "route"],
    ["route-list", "", "route"],
    ["unroute", "pattern", "route remove=true"],
    ["cookie-list", "--domain --path", "cookies"],
    ["cookie-get", "name!", "cookies"],
    ["cookie-set", "name! value! --domain --path --expires --httpOnly>http_only --secure --sameSite>same_site", "cookie_set"],
    ["cookie-delete", "name!", "cookie_set delete=true"],
    ["state-save", "filename>file", r#"state action="save""#],
    ["state-load", "filename!>file", r#"state action="load""#],
    ["list", "--all", "list"],
    ["attach", "name --cdp --endpoint --extension --config --idle-timeout", "select"],
    ["close", "", "close"],
    ["close-all", "", "close_all"],
    ["kill-all", "", "kill_all"],
    ["detach", "", "detach"],
    ["delete-data", "", "delete_data"],
    ["cookie-clear", "", "cookie_clear"],
    ["keydown", "key!", "key_down"],
    ["keyup", "key!", "key_up"],
    ["mousemove", "x! y!", "mouse_move"],
    ["mousedown", "button", "mouse_down"],
    ["mouseup", "button", "mouse_up"],
    ["drop", "target! --path --data", "drop"],
    ["run-code", "code --filename", "run_code"],
    ["generate-locator", "target!", "generate_locator"],
    ["highlight", "target --hide --style", "highlight"],
    ["tracing-start", "", "tracing_start"],
    ["tracing-stop", "", "tracing_stop"],
    ["recording-start", "", r#"record action="start""#],
    ["recording-stop", "", r#"record action="stop""#],
    ["video-start", "filename --size --fps --cursor", "video_start"],
    ["video-stop", "", "video_stop"],
    ["video-chapter", "title! --description --duration", "video_chapter"],
    ["video-show-actions", "--duration --position --cursor --point-style --highlight-style --title-style", "video_show_actions"],
    ["video-hide-actions", "", "video_hide_actions"],
    ["show", "--port --host --annotate --kill", "show_dashboard"],
    ["pause-at", "location!", "test_pause_at"],
    ["resume", "", "test_resume"],
    ["step-over", "", "test_resume step=true"],
    ["webmcp-list", "", "webmcp_list"],
    ["webmcp-call", "name! --params --frame", "webmcp_call"],
    ["install", "--skills --global", "install"],
    ["install-browser", "browser", "install_browser"],
    ["config-print", "", "get_config"],
];

/// Each name has the prefix `browser_`.
#[rustfmt::skip]
pub const MCP: &[Row] = &[
    ["navigate", "url!", "navigate"],
    ["navigate_back", "", r#"navigate history="back""#],
    ["snapshot", "target filename>save_to depth boxes", "snapshot"],
    ["find", "text>query regex", "find"],
    ["click", "target! element doubleClick>count button modifiers", "click"],
    ["mouse_click_xy", "x! y! button clickCount>count delay", "click"],
    ["hover", "target! element", "hover"],
    ["type", "target! element text! submit slowly>press_sequentially", "type"],
    ["select_option", "target! element values!", "select_option"],
    ["fill_form", "fields!", "batch"],
    ["press_key", "key!", "press_key"],
    ["drag", "startTarget! endTarget! startElement endElement", "drag"],
    ["file_upload", "paths", "file_upload"],
    ["handle_dialog", "accept! promptText>prompt_text", "handle_dialog"],
    ["wait_for", "time>seconds text textGone>text_gone", "wait_for"],
    ["evaluate", "function!>expression target element filename>save_to", "eval"],
    ["tabs", "action! index>tab_index url", "tabs"],
    ["take_screenshot", "target element type>format filename>save_to fullPage>full_page scale>hires", "take_screenshot"],
    ["pdf_save", "filename>save_to", "pdf_save"],
    ["mouse_wheel", "deltaX>dx deltaY>dy", "scroll"],
    ["resize", "width! height!", "emulate"],
    ["emulate_media", "colorScheme>color_scheme reducedMotion>reduced_motion forcedColors>forced_colors contrast media", "emulate"],
    ["network_state_set", "state!>offline", "emulate"],
    ["console_messages", "level all filename>save_to", "console_messages"],
    ["network_requests", "static>include_static filter>url_pattern filename>save_to", "network_requests"],
    ["network_request", "index! part filename>save_to", "network_body"],
    ["route", "pattern! status body contentType>content_type headers removeHeaders>remove_headers", "route"],
    ["route_list", "", "route"],
    ["unroute", "pattern", "route remove=true"],
    ["cookie_list", "domain path", "cookies"],
    ["cookie_get", "name!", "cookies"],
    ["cookie_set", "name! value! domain path expires httpOnly>http_only secure sameSite>same_site", "cookie_set"],
    ["cookie_delete", "name!", "cookie_set delete=true"],
    ["storage_state", "filename>file", r#"state action="save""#],
    ["set_storage_state", "filename!>file", r#"state action="load""#],
    ["close", "", "close"],
    ["cookie_clear", "", "cookie_clear"],
    ["mouse_move_xy", "x! y!", "mouse_move"],
    ["mouse_down", "button", "mouse_down"],
    ["mouse_up", "button", "mouse_up"],
    ["mouse_drag_xy", "startX! startY! endX! endY!", "mouse_drag"],
    ["drop", "target! element paths data", "drop"],
    ["run_code_unsafe", "code filename", "run_code"],
    ["generate_locator", "target! element", "generate_locator"],
    ["highlight", "target! element style", "highlight"],
    ["hide_highlight", "target element", "highlight hide=true"],
    ["start_tracing", "", "tracing_start"],
    ["stop_tracing", "", "tracing_stop"],
    ["start_recording", "", r#"record action="start""#],
    ["stop_recording", "", r#"record action="stop""#],
    ["start_video", "filename size fps cursor", "video_start"],
    ["stop_video", "", "video_stop"],
    ["video_chapter", "title! description duration", "video_chapter"],
    ["video_show_actions", "duration position cursor style", "video_show_actions"],
    ["video_hide_actions", "", "video_hide_actions"],
    ["annotate", "", "show_dashboard annotate=true"],
    ["resume", "step location", "test_resume"],
    ["verify_element_visible", "role! accessibleName!", "verify_element_visible"],
    ["verify_text_visible", "text!", "verify_text_visible"],
    ["verify_list_visible", "element! target! items!", "verify_list_visible"],
    ["verify_value", "type! element! target! value!", "verify_value"],
    ["get_config", "", "get_config"],
];

/// Both interfaces have these after `localstorage` and `sessionstorage`.
pub const STORAGE: &[Row] = &[
    ["list", "", "storage_list"],
    ["get", "key!", "storage_get"],
    ["set", "key! value!", "storage_set"],
    ["delete", "key!", "storage_delete"],
    ["clear", "", "storage_clear"],
];
