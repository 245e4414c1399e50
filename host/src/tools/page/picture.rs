//! What is done to a screenshot after the browser has taken it, so that the page never notices.

use std::fmt;
use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ImageError, ImageReader, Rgb, RgbImage, imageops};
use serde::Serialize;

use crate::engine::{ImageFormat, Rect};
use crate::error::{Error, Kind, Result};
use crate::page::Ref;

const MARK: Rgb<u8> = Rgb([214, 0, 92]);
const INK: Rgb<u8> = Rgb([255, 255, 255]);
/// A channel may differ by this much and count as the same, which absorbs rounding.
const TOLERANCE: u8 = 16;
/// The digits, then "e", each as five rows of three pixels: one octal digit a row.
const GLYPHS: [u16; 11] =
    [0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717, 0o75747];
const GLYPH_SCALE: i64 = 2;

pub struct Picture(RgbImage);

#[derive(Serialize)]
pub struct Comparison {
    differing_pixels: u64,
    total_pixels: u64,
    /// Left, top, right and bottom of the differences.
    bounds: Option<[u32; 4]>,
    /// The earlier image's, if it is not this one's.
    earlier_size: Option<(u32, u32)>,
}

impl Picture {
    pub fn size_of(bytes: &[u8]) -> Result<(u32, u32)> {
        let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(ImageError::from);
        reader.and_then(ImageReader::into_dimensions).map_err(unreadable)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        Ok(Self(image::load_from_memory(bytes).map_err(unreadable)?.into_rgb8()))
    }

    pub fn size(&self) -> (u32, u32) {
        self.0.dimensions()
    }

    pub fn encode(&self, format: ImageFormat, quality: u8) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let written = match format {
            ImageFormat::Png => self.0.write_with_encoder(PngEncoder::new(&mut bytes)),
            ImageFormat::Jpeg => self.0.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality)),
        };
        written.map(|()| bytes).map_err(unreadable)
    }

    pub fn within_width(self, max_width: Option<u32>) -> Self {
        let (width, height) = self.size();
        let Some(max) = max_width.filter(|&max| max < width) else { return self };
        let scaled_height = (f64::from(height) * f64::from(max) / f64::from(width)).round().max(1.0) as u32;
        Self(imageops::thumbnail(&self.0, max, scaled_height))
    }

    /// Outlines each box and writes its ref on it. The boxes are in CSS pixels of an area `css_width` wide.
    pub fn annotate(&mut self, css_width: f64, marks: &[(Ref, Rect)]) {
        let scale = f64::from(self.0.width()) / css_width;
        let pixels = |rect: &Rect| [rect.x, rect.y, rect.width, rect.height].map(|css| (css * scale).round() as i64);
        for (_, rect) in marks {
            let [x, y, width, height] = pixels(rect);
            for edge in
                [[x, y, width, 1], [x, y + height - 1, width, 1], [x, y, 1, height], [x + width - 1, y, 1, height]]
            {
                self.fill(edge, MARK);
            }
        }
        for (reference, rect) in marks {
            let [x, y, ..] = pixels(rect);
            self.label(&reference.to_string(), x.max(0), (y - 7 * GLYPH_SCALE + 2).max(0));
        }
    }

    /// Paints the pixels that differ from `earlier`. What only one of the two has differs.
    pub fn mark_differences(&mut self, earlier: &Self) -> Comparison {
        let ((width, height), (earlier_width, earlier_height)) = (self.size(), earlier.size());
        let area = |width: u32, height: u32| u64::from(width) * u64::from(height);
        let only_earlier =
            area(earlier_width, earlier_height) - area(width.min(earlier_width), height.min(earlier_height));
        let (mut differing_pixels, mut bounds) = (only_earlier, None::<[u32; 4]>);
        for (x, y, pixel) in self.0.enumerate_pixels_mut() {
            let is_close = |old: &Rgb<u8>| old.0.iter().zip(pixel.0).all(|(old, new)| old.abs_diff(new) <= TOLERANCE);
            if !earlier.0.get_pixel_checked(x, y).is_some_and(is_close) {
                *pixel = MARK;
                differing_pixels += 1;
                bounds = Some(bounds.map_or([x, y, x, y], |[left, top, right, _]| [left.min(x), top, right.max(x), y]));
            }
        }
        let earlier_size = Some(earlier.size()).filter(|size| *size != self.size());
        Comparison { differing_pixels, total_pixels: area(width, height) + only_earlier, bounds, earlier_size }
    }

    fn label(&mut self, text: &str, left: i64, top: i64) {
        self.fill([left, top, (text.len() as i64 * 4 + 1) * GLYPH_SCALE, 7 * GLYPH_SCALE], MARK);
        for (place, character) in (0..).zip(text.chars()) {
            let glyph = GLYPHS[character.to_digit(10).unwrap_or(10) as usize];
            for dot in (0..15).filter(|dot| glyph >> (14 - dot) & 1 == 1) {
                let (column, row) = (1 + place * 4 + dot % 3, 1 + dot / 3);
                self.fill([left + column * GLYPH_SCALE, top + row * GLYPH_SCALE, GLYPH_SCALE, GLYPH_SCALE], INK);
            }
        }
    }

    fn fill(&mut self, [left, top, width, height]: [i64; 4], colour: Rgb<u8>) {
        let within = |start: i64, length: i64, limit: u32| {
            start.clamp(0, limit.into()) as u32..(start + length).clamp(0, limit.into()) as u32
        };
        for y in within(top, height, self.0.height()) {
            for x in within(left, width, self.0.width()) {
                self.0.put_pixel(x, y, colour);
            }
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.differing_pixels == 0 {
            return f.write_str("no pixel differs from the earlier image");
        }
        let share = self.differing_pixels as f64 * 100.0 / self.total_pixels as f64;
        write!(f, "{} pixels differ ({share:.2}%)", self.differing_pixels)?;
        if let Some([left, top, right, bottom]) = self.bounds {
            write!(f, ", within x={left}..{right}, y={top}..{bottom}")?;
        }
        self.earlier_size.map_or(Ok(()), |(width, height)| write!(f, "; the earlier image is {width}x{height} px"))
    }
}

fn unreadable(cause: ImageError) -> Error {
    Kind::TooLarge.error(format!("cannot process the image: {cause}"))
}
