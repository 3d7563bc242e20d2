use annals_schemas::UserId;

use super::details;
use super::*;

fn found(text: &str) -> Vec<(PseudonymKind, &str)> {
    let mut found = details::find(text);
    found.sort_by_key(|it| (it.span.start, std::cmp::Reverse(it.span.end)));
    found.dedup_by(|next, first| next.span.end <= first.span.end);
    found.into_iter().map(|it| (it.kind, &text[it.span])).collect()
}

#[test]
fn a_detail_is_found_whole() {
    use PseudonymKind::*;
    let cases = [
        ("mail [ana.lopez+shop@example.co.uk].", Email),
        ("write to [ana dot lopez at example dot com] today", Email),
        ("see [https://example.com/~ana/cv.pdf], please", Link),
        ("she is on [linkedin.com/in/ana-lopez]", Link),
        ("follow [@ana_l.92] there", Link),
        ("my username on Steam is [xXanaXx]", Link),
        ("Ana's Discord is [frostbyte#4821].", Link),
        ("lives at [4/27 Smith St]", Address),
        ("pays rent on [8 Kingsway]", Address),
        ("lives at [3 The Willows] with Teo", Address),
        ("lives in Fitzroy VIC [3065]", Address),
        ("On [2019-05-02], their son was born", Id),
        ("lives at [9 elm grove] now", Address),
        ("lives in [9 elm grove]", Address),
        ("left [52 brudenell grove]", Address),
        ("rents [9 ashby drive] now", Address),
        ("has a flat off [cardigan rd]", Address),
        ("knows the couple at [number 9]", Address),
        ("has policy number [AV/7731/22]", Id),
        ("the tax card says [AKLPM7310Q]", Id),
        ("pays through [anil.k@okbank]", Email),
        ("staff number is [E1042]", Id),
        ("share code is [WK4 7P2 92X]", Id),
        ("the key safe code at their mum's is [4471]", Number),
        ("was born [5 may 96]", Id),
        ("lives in [Rose Cottage]", Address),
        ("is in group no [88213]", Number),
        ("the repo is in /Users/[alopez]/src", Person),
        ("lives at [14 Martin Luther King Drive] now", Address),
        ("moved to [221b baker street] in June", Address),
        ("lives at [Flat 4B, 17 Orchard Road] in Leeds", Address),
        ("works at [350 5th Avenue, Suite 3300]", Address),
        ("rents a room on [Maple Street]", Address),
        ("wohnt in der [Goethestraße 12a]", Address),
        ("lives at [12 rue de la Paix]", Address),
        ("lives at [Rua das Flores 27]", Address),
        ("post goes to [PO Box 114]", Address),
        ("the postcode is [ls6 2ab]", Address),
        ("lives in Springfield, IL [62704]", Address),
        ("the cabin is at [46.8523, -121.7603]", Address),
        ("call [+44 (0)20 7946 0958] after six", Number),
        ("call [(415) 555-0134].", Number),
        ("call [555-0134]", Number),
        ("call [06.12.34.56.78]", Number),
        ("SSN is [078-05-1120]", Number),
        ("paid with [4111 1111 1111 1111]", Number),
        ("the card ending in [4242] has expired", Number),
        ("employee number is [4471]", Number),
        ("the router is [10.0.0.1]", Number),
        ("pay into [GB82 WEST 1234 5698 7654 32] by Friday", Id),
        ("the visa is in [X1234567]", Id),
        ("booking reference [QX7PLM]", Id),
        ("the car is [AB12 CDE]", Id),
        ("was born on [3rd of March, 1984] in Leeds", Id),
        ("her birthday is [July 14]", Id),
        ("was born on [1984-03-03]", Id),
    ];
    for (case, kind) in cases {
        let detail = case.split(['[', ']']).nth(1).unwrap();
        assert_eq!(found(&case.replace(['[', ']'], "")), [(kind, detail)], "{case}");
    }
}

#[test]
fn an_address_of_any_form_keeps_only_its_district_and_town() {
    let cases = [
        "moved to [plot 9], [marina way], lagos in 2021",
        "lives in [Villa 3], [Street 12a], [Jumeirah 1], Dubai with 2 cats",
        "address is [C-204], [Lotus Apartments], [7th Cross], Jayanagar, Mysuru [570011]",
        "lives at [ul. Lipowa 12/4] in Wrocław",
        "lives in [Hoheluft Weg 82]",
        "stays at [blk 301 bedok north 3 #04-77]",
        "is at [6 banksia st], geelong vic [3220]. Call 3 times",
        "lives at [14 Elm Road], 5 minutes from work",
    ];
    for case in cases {
        let parts = Vec::from_iter(case.split(['[', ']']).skip(1).step_by(2).map(|it| (PseudonymKind::Address, it)));
        assert_eq!(found(&case.replace(['[', ']'], "")), parts, "{case}");
    }
}

#[test]
fn dates_amounts_and_products_are_no_details() {
    let texts = [
        "flew on 2023-05-07 (2023-05-08 there), and lived there 2019-2023",
        "left at 2024-05-24T00:30:00 on 24.05.2024",
        "raised $2500000, or 1,000,000 euros, or 3.14159265 per cent, for 5000-10000 people",
        "ran 10000km with an RTX4090, a 1920x1080 screen and COVID-19",
        "uses @types/node 22.10.12 and example.com, and the lease ends in 2025",
        "took a 3 hour drive, and was born in 1984",
        "went to a birthday party on 2023-05-07",
        "took the coastal road, a scenic road and a busy street, and the status code for that is 404",
        "lives in Leeds 3 days a week, lived in Hull 2019, and lives in a 2 bedroom flat",
        "lives in Leeds, aged 34, and lives in York, has 2 kids",
        "says that their Instagram is private",
    ];
    texts.into_iter().for_each(|text| assert_eq!(found(text), [], "{text}"));
}

#[test]
fn a_pseudonym_follows_the_value_the_user_and_the_key_but_not_the_spelling() {
    let of = |key: u8, user: &str, value| {
        Pseudonyms::new(&[key; 32], &user.parse::<UserId>().unwrap()).of(kind_of(value), value)
    };
    let same = [
        ("Mei-Ling", "mei ling"),
        ("Dr. Okonkwo", "Okonkwo"),
        ("raj_runs79", "@raj_runs79"),
        ("(415) 555-0134", "4155550134"),
        ("https://www.a.io/b/", "a.io/b"),
        ("A@B.io", "a@b.io"),
    ];
    for (one, other) in same {
        assert_eq!(of(1, "ana", one), of(1, "ana", other));
        assert_eq!(pseudonyms_in(&of(1, "ana", one)).count(), 1);
    }
    assert_eq!(of(1, "ana", "Teo"), "person_e55d4d561e", "the recipe is part of the format");
    for other in [of(2, "ana", "Teo"), of(1, "ben", "Teo"), of(1, "ana", "Theo")] {
        assert_ne!(of(1, "ana", "Teo"), other);
    }
}
