//! The screenshot tool.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::picture::Picture;
use super::{ElementChoice, TabChoice};
use crate::engine::ImageFormat;
use crate::error::{Kind, Result, fail};
use crate::page::ShotOptions;
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Image, Reply, ToolSet};
use crate::tools::values::READ_TIMEOUT;

/// A picture of the viewport, the page or an element. A snapshot is cheaper for reading.
#[derive(Deserialize, JsonSchema)]
pub struct TakeScreenshot {
    #[serde(flatten)]
    element: ElementChoice,
    format: Option<ImageFormat>,
    /// Of jpeg; default 80
    quality: Option<u8>,
    #[serde(default)]
    full_page: bool,
    max_width: Option<u32>,
    /// Draw refs on the image
    #[serde(default)]
    annotate: bool,
    /// An earlier image file; marks the pixels that differ
    compare_to: Option<String>,
    save_to: Option<String>,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for TakeScreenshot {
    const NAME: &str = "browser_take_screenshot";
    const DEFAULTS: &str = r#"{"format": "png", "quality": 80}"#;
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["save_to"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let element = self.element.optional()?;
        let (format, quality) = self.encoding()?;
        if self.full_page && element.is_some() {
            fail!(InvalidArgument, "give either full_page or an element");
        }
        if self.max_width == Some(0) {
            fail!(InvalidArgument, "max_width is at least 1");
        }
        let earlier = self.compare_to.as_deref().map(|path| read_picture(call, path)).transpose()?;
        let page = self.place.page_of(call, &[element.as_ref()], READ_TIMEOUT).await?;
        let is_edited = self.annotate || earlier.is_some();
        let shoot = || async {
            let element = match &element {
                Some(element) => Some(page.find(element).await?),
                None => None,
            };
            let format = if is_edited { ImageFormat::Png } else { format };
            let options = ShotOptions { format, quality, full_page: self.full_page, element };
            let marks = if self.annotate { Some(page.marks(options).await?) } else { None };
            Ok((marks, page.screenshot(options).await?))
        };
        let (marks, mut bytes) = page.on_any_document(shoot).await?;

        let (mut size, mut comparison) = (Picture::size_of(&bytes)?, None);
        if is_edited || self.max_width.is_some_and(|max| size.0 > max) {
            let edit = move || -> Result<_> {
                let mut picture = Picture::decode(&bytes)?.within_width(self.max_width);
                let comparison = earlier.map(|earlier| picture.mark_differences(&earlier));
                marks.iter().for_each(|(area, marks)| picture.annotate(area.width, marks));
                Ok((picture.encode(format, quality)?, picture.size(), comparison))
            };
            (bytes, size, comparison) =
                tokio::task::spawn_blocking(edit).await.map_err(|cause| Kind::TooLarge.error(cause))??;
        }

        let (width, height) = size;
        let path = self.save_to.as_deref().map(|path| call.files().write(path, &bytes, false)).transpose()?;
        let mut text = format!(
            "{width}x{height} px{}",
            path.as_ref().map(|path| format!(", saved to {}", path.display())).unwrap_or_default()
        );
        text.extend(comparison.iter().map(|comparison| format!("\n{comparison}")));
        let data =
            json!({"width": width, "height": height, "bytes": bytes.len(), "path": path, "comparison": comparison});
        let media_type = if format == ImageFormat::Png { "image/png" } else { "image/jpeg" };
        Ok(Reply { image: path.is_none().then_some(Image { media_type, bytes }), ..Reply::text(text).with_data(data) })
    }
}

impl TakeScreenshot {
    fn encoding(&self) -> Result<(ImageFormat, u8)> {
        let is_named_jpeg = self
            .save_to
            .as_ref()
            .is_some_and(|path| [".jpg", ".jpeg"].iter().any(|end| path.to_lowercase().ends_with(end)));
        let named = self.save_to.as_deref().unwrap_or_default().to_lowercase();
        if [".webp", ".gif", ".avif", ".bmp", ".svg", ".pdf"].iter().any(|end| named.ends_with(end)) {
            fail!(InvalidArgument, "a screenshot is a PNG or a JPEG; end its name in .png or .jpg");
        }
        let format = self.format.unwrap_or(if is_named_jpeg { ImageFormat::Jpeg } else { ImageFormat::Png });
        match (format, self.quality) {
            (ImageFormat::Png, Some(_)) => fail!(InvalidArgument, "quality needs format jpeg"),
            (_, Some(0 | 101..)) => fail!(InvalidArgument, "quality is 1 to 100"),
            (_, quality) => Ok((format, quality.unwrap_or(ShotOptions::default().quality))),
        }
    }
}

fn read_picture(call: &Call, path: &str) -> Result<Picture> {
    let bytes = std::fs::read(call.files().readable(path)?)
        .map_err(|cause| Kind::FileError.error(format!("{path}: {cause}")))?;
    Picture::decode(&bytes).map_err(|error| Kind::InvalidArgument.error(format!("{path}: {}", error.message)))
}
