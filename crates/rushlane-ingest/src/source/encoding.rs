//! Detects a file's encoding and converts it to UTF-8. Bytes that do not decode are marked, and
//! never replaced by a guess.

use std::io::{self, BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding, GBK, UTF_8, UTF_16BE, UTF_16LE};
use sha2::{Digest, Sha256};

const BUFFER_BYTES: usize = 64 << 10;
const SAMPLE_BYTES: usize = 1 << 20;
/// A sample below this size has too few Chinese characters for statistical detection.
const SMALL_SAMPLE_BYTES: usize = 400;
/// Replaces bytes that did not decode. It is never valid in UTF-8, so its row is rejected.
const UNDECODABLE_BYTE: u8 = 0xff;

/// A file's hash and its detected encoding, which are both found in one pass.
pub struct FileScan {
    pub digest: [u8; 16],
    pub encoding: &'static Encoding,
}

pub fn scan(bytes: impl Read) -> io::Result<FileScan> {
    let mut bytes = BufReader::with_capacity(BUFFER_BYTES, bytes);
    let by_start = encoding_by_start(bytes.fill_buf()?);
    let (mut hash, mut line, mut sample) = (Sha256::new(), Vec::new(), Vec::new());
    // These count the non-ASCII lines that are valid UTF-8, and those that are not.
    let (mut valid, mut invalid) = (0_u64, 0_u64);
    while bytes.by_ref().take(SAMPLE_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        hash.update(&line);
        if !line.is_ascii() {
            let is_cut_short = line.len() == SAMPLE_BYTES;
            match str::from_utf8(&line) {
                Ok(_) => valid += 1,
                Err(error)
                    if is_cut_short
                        && (error.error_len().is_none() || error.valid_up_to() == 0) => {}
                Err(_) => invalid += 1,
            }
            if sample.len() < SAMPLE_BYTES {
                sample.extend(&line);
            }
        }
        line.clear();
    }
    let encoding = by_start
        .unwrap_or_else(|| if invalid <= valid { UTF_8 } else { guess_legacy_encoding(&sample) });
    let mut digest = [0; 16];
    digest.copy_from_slice(&hash.finalize()[..16]);
    Ok(FileScan { digest, encoding })
}

fn encoding_by_start(start: &[u8]) -> Option<&'static Encoding> {
    // Delimiters and line ends are ASCII, so one of their two bytes is zero in UTF-16.
    let zeros = |parity: usize| start.iter().skip(parity).step_by(2).filter(|&&it| it == 0).count();
    let (even, odd) = (zeros(0), zeros(1));
    match Encoding::for_bom(start) {
        Some((encoding, _)) => Some(encoding),
        None if odd > even * 4 && odd * 20 > start.len() => Some(UTF_16LE),
        None if even > odd * 4 && even * 20 > start.len() => Some(UTF_16BE),
        None => None,
    }
}

/// Guesses the encoding of text that is neither UTF-8 nor UTF-16.
fn guess_legacy_encoding(sample: &[u8]) -> &'static Encoding {
    let chunks: Vec<_> = sample.chunk_by(|a, b| a.is_ascii() == b.is_ascii()).collect();
    let (mut bytes, mut runs, mut chinese_runs) = (0, 0, 0);
    for (index, run) in chunks.iter().enumerate().filter(|(_, run)| !run.is_ascii()) {
        let is_letter = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphabetic);
        // Two accented letters inside a word, as in Größe, would look like one Chinese character.
        let is_in_word = run.len() == 2
            && (is_letter(chunks[..index].last().and_then(|it| it.last()))
                || is_letter(chunks.get(index + 1).and_then(|it| it.first())));
        let is_common = |pair: &[u8]| matches!(pair, [0xa1..=0xa9 | 0xb0..=0xf7, 0xa1..=0xfe]);
        (bytes, runs) = (bytes + run.len(), runs + 1);
        chinese_runs += usize::from(!is_in_word && run.chunks(2).all(is_common));
    }
    if bytes < SMALL_SAMPLE_BYTES && chinese_runs == runs {
        return GBK;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    let guess = detector.guess(None, Utf8Detection::Deny);
    // One damaged byte makes the detector rule out GBK, and all the other lines would then be
    // misread.
    if guess.is_single_byte() && chinese_runs * 10 >= runs * 9 { GBK } else { guess }
}

pub fn decode(bytes: Box<dyn Read>, encoding: &'static Encoding) -> Box<dyn BufRead> {
    let bytes = BufReader::with_capacity(BUFFER_BYTES, bytes);
    let decoder = encoding.new_decoder_with_bom_removal();
    Box::new(BufReader::with_capacity(
        BUFFER_BYTES,
        DecodingReader { bytes, decoder, has_ended: false },
    ))
}

struct DecodingReader {
    bytes: BufReader<Box<dyn Read>>,
    decoder: Decoder,
    has_ended: bool,
}

impl Read for DecodingReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended {
            let input = self.bytes.fill_buf()?;
            self.has_ended = input.is_empty();
            let room = out.len() - 1;
            let (result, read, mut written) = self.decoder.decode_to_utf8_without_replacement(
                input,
                &mut out[..room],
                self.has_ended,
            );
            self.bytes.consume(read);
            if matches!(result, DecoderResult::Malformed(..)) {
                out[written] = UNDECODABLE_BYTE;
                written += 1;
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}
