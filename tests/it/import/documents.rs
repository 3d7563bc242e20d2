//! PDFs and Word files, and the names of what is skipped.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};

use super::agents::texts;
use super::{assert_in_no_file, counts, forget, holding, import, import_with_faults, table, zipped};
use crate::support::Scratch;

const FIGS: &str = "The first five figs are difficult to prune, so the office sends its finest staff before the frost, \
    and they finish the whole field in one fine afternoon.";

/// `orchard.*` are LibreOffice's, with two columns and ligatures. The others are encrypted by qpdf.
fn sample(name: &str) -> Vec<u8> {
    fs::read(format!("{}/fixtures/import/documents/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn stream(dictionary: &str, data: &[u8]) -> Vec<u8> {
    [format!("<<{dictionary}/Length {}>>stream\n", data.len()).as_bytes(), data, b"\nendstream"].concat()
}

/// A PDF with a page for each stream of `pages`. `others` are the objects from 100 on, and may be drawn as `/X100`.
fn pdf_of(pages: &[Vec<u8>], others: &[Vec<u8>]) -> Vec<u8> {
    let kids = String::from_iter((0..pages.len()).map(|page| format!("{} 0 R ", 3 + 2 * page)));
    let drawn = String::from_iter((100..100 + others.len()).map(|id| format!("/X{id} {id} 0 R")));
    let font = "/F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/Bare<</Type/Font/Subtype/Type0>>";
    let tree = format!("<</Type/Pages/Kids[{kids}]/Resources<</Font<<{font}>>/XObject<<{drawn}>>>>>>");
    let mut objects = vec![b"<</Type/Catalog/Pages 2 0 R>>".to_vec(), tree.into()];
    for content in pages {
        objects.extend([format!("<</Type/Page/Contents {} 0 R>>", objects.len() + 2).into(), content.clone()]);
    }
    let mut file = b"%PDF-1.7\n".to_vec();
    for (id, object) in (1..).zip(&objects).chain((100..).zip(others)) {
        file.extend([format!("{id} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    [&file[..], b"trailer<</Root 1 0 R>>"].concat()
}

fn page(instructions: &str) -> Vec<u8> {
    stream("", format!("BT /F 12 Tf 14 TL 72 700 Td {instructions} ET").as_bytes())
}

fn pdf(pages: &[&str]) -> Vec<u8> {
    pdf_of(&Vec::from_iter(pages.iter().map(|text| page(&format!("({text}) Tj")))), &[])
}

fn scan() -> Vec<u8> {
    pdf_of(&[stream("", b"/X100 Do")], &[stream("/Subtype/Image/Width 1/Height 1", b"\0")])
}

fn deflated(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn docx(body: &str) -> Vec<u8> {
    let styles = r#"<w:styles><w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>
        <w:style w:styleId="Mine"><w:basedOn w:val="berschrift1"/></w:style></w:styles>"#;
    let document = format!("<w:document><w:body>{body}</w:body></w:document>");
    zipped(&[("word/document.xml", document.as_bytes()), ("word/styles.xml", styles.as_bytes())])
}

fn paragraph(style: &str, text: &str) -> String {
    format!(r#"<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"#)
}

fn folder(annals: &Scratch, name: &str) -> String {
    annals.path(name).to_str().unwrap().to_owned()
}

/// The skipped files' names within `papers`, with their reasons.
fn skipped(report: &Value) -> Vec<String> {
    let name = |it: &Value| it["file"].as_str().unwrap().split_once("papers").unwrap().1[1..].to_owned();
    let files = report["skipped_files"].as_array().unwrap().iter();
    files.map(|it| format!("{}: {}", name(it), it["reason"].as_str().unwrap())).collect()
}

#[test]
fn a_pdfs_passages_have_their_page_and_a_word_files_their_heading() {
    let annals = Scratch::new();
    for name in ["orchard.docx", "orchard.pdf", "restricted.pdf"] {
        annals.file(&format!("papers/{name}"), sample(name));
    }
    assert_eq!(counts(&import(&annals, &[&folder(&annals, "papers")])), [5, 0, 0]);
    let first = format!("The orchard\n\nPruning\n\n{FIGS}");
    let second = "Harvest & sale\n\nГруши собирают в сентябре.\n\nקטפנו 120 תפוחים בגן\n\nQuince";
    let expected = json!([
        [{"source": "docx", "path": "orchard.docx", "heading": "Pruning"}, first],
        [{"source": "docx", "path": "orchard.docx", "heading": "Harvest & sale"}, format!("{second} | 40 crates")],
        [{"source": "pdf", "path": "orchard.pdf", "page": 1}, first],
        [{"source": "pdf", "path": "orchard.pdf", "page": 2}, format!("{second} 40 crates")],
        [{"source": "pdf", "path": "restricted.pdf", "page": 1}, "The cider is in the cellar."],
    ]);
    assert_eq!(table(&annals, &["/metadata", "/text"]), expected);
    assert_eq!(counts(&import(&annals, &[&folder(&annals, "papers"), "--force"])), [0, 0, 5]);

    fs::rename(annals.path("papers"), annals.path("moved")).unwrap();
    assert_eq!(counts(&import(&annals, &[&folder(&annals, "moved")])), [0, 5, 0]);
}

#[test]
fn words_are_made_of_where_the_glyphs_stand() {
    let annals = Scratch::new();
    let lines = r"[(K) 40 (erned) -250 (M) (\310) 440 (uller \256nds it in the long and well man-)] TJ
        (aged orchard that lies behind the old) ' (mill.) ' 0 -40 Td /Span<</ActualText(Next)>> BDC (xx) Tj EMC";
    import(&annals, &[&annals.file("paper", pdf_of(&[page(lines)], &[]))]);
    assert_eq!(
        texts(&annals),
        ["Kerned Müller finds it in the long and well managed orchard that lies behind the old mill.\n\nNext"]
    );
}

#[test]
fn a_pages_number_is_left_out_and_a_scanners_stamp_hides_no_scan() {
    let annals = Scratch::new();
    let ending = |text, last| page(&format!("({text}) Tj 0 -600 Td ({last}) Tj"));
    import(&annals, &[&annals.file("paper.pdf", pdf_of(&[ending("Figs.", 1), ending("Crates sold:", 40)], &[]))]);
    assert_eq!(texts(&annals), ["Figs.", "Crates sold:\n\n40"]);

    let stamped = stream("", b"/X100 Do BT /F 9 Tf (Scanned on a phone) Tj ET");
    let scan = pdf_of(&[stamped], &[stream("/Subtype/Image/Width 1/Height 1", b"\0")]);
    assert_eq!(import(&annals, &[&annals.file("scan.pdf", scan)])["skipped"]["scanned"], 1);
}

#[test]
fn a_word_file_reads_as_it_would_with_its_changes_accepted() {
    let annals = Scratch::new();
    let body = r#"<w:p><w:pPr><w:tabs><w:tab/></w:tabs><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>
        <w:r><w:t>Pi</w:t></w:r><w:r><w:t xml:space="preserve">ck </w:t></w:r>
        <w:del><w:r><w:delText>ten</w:delText></w:r></w:del><w:moveFrom><w:r><w:t>old</w:t></w:r></w:moveFrom>
        <w:ins><w:r><w:t>&lt;12&#62;</w:t></w:r></w:ins><w:r><w:instrText>PAGE</w:instrText></w:r>
        <w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r><w:r><w:br/><w:t>figs</w:t></w:r>
        <w:r><mc:Choice><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></mc:Choice><mc:Fallback><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></mc:Fallback></w:r></w:p>"#;
    import(&annals, &[&annals.file("notes.docx", docx(&format!("{body}{}", paragraph("Mine", "Later"))))]);
    let expected = json!([[null, "Boxed\n\n- Pick <12>\nfigs"], ["Later", "Later"]]);
    assert_eq!(table(&annals, &["/metadata/heading", "/text"]), expected);
}

#[test]
fn an_edited_pdf_updates_its_passages_and_brings_back_nothing_forgotten() {
    let annals = Scratch::new();
    let file = annals.file("plan.pdf", pdf(&["Prune in winter.", "The bees go to Zanzibar.", "Pick on Monday."]));
    import(&annals, &[&file]);
    let ids = || ["Prune", "Pick"].map(|word| holding(&annals, word)[0]["id"].clone());
    let before = ids();
    forget(&annals, "Zanzibar");
    annals.file("plan.pdf", pdf(&["", "Prune in winter.", "Pick on Friday.", "The bees go to Zanzibar."]));
    let report = import(&annals, &[&file]);
    assert_eq!((counts(&report), &report["skipped"]), ([0, 2, 0], &json!({"forgotten": 1})));
    assert_eq!(table(&annals, &["/metadata/page", "/text"]), json!([[2, "Prune in winter."], [3, "Pick on Friday."]]));
    assert_eq!(ids(), before);
    assert_in_no_file(&annals, "Zanzibar");
}

#[test]
fn a_heading_keeps_no_secret_and_nothing_private() {
    let annals = Scratch::new();
    let heading =
        paragraph("berschrift1", "Trip to &lt;private&gt;Zanzibar&lt;/private&gt; DB_PASSWORD=hunter2hunter2");
    import(&annals, &[&annals.file("trip.docx", docx(&(heading + &paragraph("Normal", "Pack light."))))]);
    assert!(holding(&annals, "Pack light")[0]["metadata"]["heading"].as_str().unwrap().starts_with("Trip to"));
    assert_in_no_file(&annals, "Zanzibar");
    assert_in_no_file(&annals, "hunter2");
}

#[test]
fn scans_and_encrypted_files_are_named_as_such_and_the_rest_when_asked() {
    let annals = Scratch::new();
    let stream_name = Vec::from_iter("EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes));
    let compound = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0".to_vec();
    let files = [
        ("locked.docx", [&compound[..], &stream_name].concat(), "it is encrypted"),
        ("locked.pdf", sample("locked.pdf"), "it is encrypted"),
        ("old.doc", compound, "save it as .docx"),
        ("scan.pdf", scan(), "it is a scan"),
        ("shapes.pdf", pdf_of(&[page("/Bare 9 Tf <0102> Tj")], &[]), "its fonts do not say"),
    ];
    for (name, bytes, cause) in files {
        let (_, errors) = import_with_faults(&annals, &[&annals.file(&format!("papers/{name}"), bytes)]);
        assert!(errors.contains(name) && errors.contains(cause), "{errors}");
    }
    annals.file("papers/.hidden", "Hidden");
    annals.file("papers/empty.md", "");
    annals.file("papers/notes.md", "Notes");
    annals.file("papers/export.zip", zipped(&[("a.png", b""), ("b.json", br#"{"text": "Hi"}"#)]));
    let papers = folder(&annals, "papers");
    let named = ["locked.docx: encrypted", "locked.pdf: encrypted", "scan.pdf: scanned"];
    assert_eq!(skipped(&import(&annals, &[&papers])), named);
    let all = [
        ".hidden: ignored",
        "empty.md: empty",
        "export.zip/a.png: unknown_format",
        named[0],
        named[1],
        "old.doc: binary",
        named[2],
        "shapes.pdf: unknown_encoding",
    ];
    assert_eq!(skipped(&import(&annals, &[&papers, "--list-skipped"])), all);
    let summary = annals.text(&["import", "--no-wait", &papers]);
    assert!(
        summary.split_once("1 skipped: scanned\n").unwrap().1.lines().next().unwrap().ends_with("scan.pdf"),
        "{summary}"
    );
}

#[test]
fn a_damaged_or_hostile_file_is_an_error_that_harms_no_other() {
    let annals = Scratch::new();
    let bomb = deflated(&vec![b' '; 17 << 20]);
    let form = |content: String| stream("/Subtype/Form", content.as_bytes());
    let doubling = Vec::from_iter((101..131).map(|next| form(format!("/X{next} Do /X{next} Do"))));
    let mut in_a_font = pdf_of(&[page("(a) Tj")], &[stream("/Filter/FlateDecode", &bomb)]);
    let at = in_a_font.windows(9).position(|it| it == b"/BaseFont").unwrap();
    in_a_font.splice(at..at, *b"/ToUnicode 100 0 R");
    let too_much = "250 times its packed size";
    let files = [
        ("page.pdf", pdf_of(&[stream("/Filter/FlateDecode", &bomb)], &[]), too_much),
        (
            "twice.pdf",
            pdf_of(&[stream("/Filter[/FlateDecode/FlateDecode]", &deflated(&vec![0; 2 << 20]))], &[]),
            too_much,
        ),
        ("table.pdf", pdf_of(&[], &[stream("/Type/ObjStm/N 1/First 4/Filter/FlateDecode", &bomb)]), too_much),
        ("font.pdf", in_a_font, too_much),
        ("forms.pdf", pdf_of(&[stream("", b"/X100 Do")], &doubling), too_much),
        ("cut.pdf", sample("orchard.pdf")[..9999].to_vec(), "it is cut short"),
        ("noise.pdf", b"%PDF-1.7 ((( %%EOF".to_vec(), "no pages can be found"),
        ("bomb.docx", docx(&" ".repeat(17 << 20)), too_much),
        ("cut.docx", sample("orchard.docx")[..999].to_vec(), "cannot unzip it"),
        ("deep.docx", docx(&"<w:p>".repeat(999)), "it nests deeper"),
        ("torn.docx", docx("<w:p>"), "word/document.xml in it is damaged"),
    ];
    files.iter().for_each(|(name, bytes, _)| _ = annals.file(&format!("papers/{name}"), bytes));
    let circle = form("BT /F 9 Tf (Once) Tj ET /X100 Do".to_owned());
    annals.file("papers/circle.pdf", pdf_of(&[stream("", b"/X100 Do")], &[circle]));
    annals.file("papers/zest.md", "Zest");

    let (report, errors) = import_with_faults(&annals, &[&folder(&annals, "papers")]);
    assert_eq!(report["failed"], files.len(), "{errors}");
    for (name, _, cause) in files {
        assert!(errors.lines().any(|line| line.contains(name) && line.contains(cause)), "{name}: {errors}");
    }
    assert_eq!(texts(&annals), ["Once", "Zest"]);
}
