"""Random ALTO and PAGE files of several versions, each valid against its schema. -> the file, and its texts by line."""

from lxml import etree
from lxml.builder import ElementMaker

WORDS = ["old", "gold&", "<bold>", "öld-old", "oldאב"]
BOX = {"HPOS": "20", "VPOS": "20", "WIDTH": "560", "HEIGHT": "60"}


def some(rng, *choices):
    return [choice for choice in choices if rng.random() < 0.5]


def saved(rng, root):
    for element in some(rng, *root.iter("{*}TextLine", "{*}Page")):
        element.insert(0, etree.Comment(" a remark "))
    for _ in some(rng, True):
        root.addprevious(etree.Comment(" a licence "))
    encoding = rng.choice(["UTF-8", "UTF-16", "ISO-8859-1"])
    return etree.tostring(root.getroottree(), xml_declaration=True, encoding=encoding, pretty_print=rng.random() < 0.5)


def random_alto(rng):
    version = rng.choice([2, 4])
    namespace, texts, targets = f"http://www.loc.gov/standards/alto/ns-v{version}#", {}, []
    make = ElementMaker(namespace=namespace, nsmap={rng.choice([None, "a"]): namespace})

    def line(name):
        words, parts, spaced = rng.sample(WORDS, rng.randrange(4)), [], rng.random() < 0.5
        for n, word in enumerate(words or [""] * rng.randint(1, 2)):
            parts += [make.SP(ID=f"{name}_sp{n}")] if n and spaced else []
            glyphs = some(rng, make.Glyph(ID=f"{name}_g{n}", CONTENT="o")) if version == 4 and word else []
            inner = some(rng, make.ALTERNATIVE("older")) if word else []
            about = dict(some(rng, ("WC", "0.9"), ("STYLEREFS", "s"), *[("SUBS_CONTENT", "golden")] * bool(word)))
            parts.append(make.String(*inner, *glyphs, about, ID=f"{name}_w{n}", CONTENT=word))
        hyphen = some(rng, make.HYP(CONTENT="-")) if words else []
        texts[name] = " ".join(words) + "-" * len(hyphen)
        targets.append(rng.choice([name, parts[0].get("ID"), parts[-1].get("ID")]))
        shape = some(rng, make.Shape(make.Polygon(POINTS="20 20 580 20 580 80"))) if version == 4 else []
        about = dict(some(rng, ("CS", "true"), ("STYLEREFS", "s"), ("BASELINE", "60" if version == 2 else "1 6 9 6")))
        return make.TextLine(*shape, *parts, *hyphen, BOX, about, ID=name)

    blocks = [
        make.TextBlock(*(line(f"l{b}_{n}") for n in range(rng.randint(b == 0, 3))), BOX, ID=f"b{b}")
        for b in range(rng.randint(1, 3))
    ]
    for _ in some(rng, True):
        blocks[-1].set("IDNEXT", "picture")
    rng.shuffle(targets)
    order = make.OrderedGroup(*(make.ElementRef(ID=f"ref{n}", REF=name) for n, name in enumerate(targets)), ID="order")
    space = make.PrintSpace(*blocks, make.Illustration(BOX, ID="picture"), BOX)
    root = make.alto(
        make.Description(make.MeasurementUnit("pixel"), make.sourceImageInformation(make.fileName("p.png"))),
        make.Styles(make.TextStyle(ID="s", FONTSIZE="9")),
        *(some(rng, make.ReadingOrder(order)) if version == 4 else []),
        make.Layout(make.Page(space, ID="page", PHYSICAL_IMG_NR="7", WIDTH="600", HEIGHT="320")),
    )
    return saved(rng, root), texts


def random_page(rng):
    version = rng.choice(["2010-03-19", "2013-07-15", "2017-07-15", "2019-07-15"])
    namespace, texts, early = f"http://schema.primaresearch.org/PAGE/gts/pagecontent/{version}", {}, version < "2013"
    make = ElementMaker(namespace=namespace, nsmap={rng.choice([None, "pc"]): namespace})

    def coords():
        corners = (make.Point(x=x, y=y) for x, y in (("20", "20"), ("580", "20"), ("580", "80")))
        return make.Coords(*corners) if early else make.Coords(points="20,20 580,20 580,80")

    def equiv(text, **about):
        return make.TextEquiv(*[make.PlainText(text)] * (early or rng.random() < 0.3), make.Unicode(text), about)

    def line(name):
        words, with_words = rng.sample(WORDS, rng.randrange(4)), rng.random() < 0.5
        texts[name] = text = " ".join(words)
        parts = [
            make.Word(coords(), make.Glyph(coords(), id=f"{name}_g{n}"), *[equiv(word)] * bool(word), id=f"{name}_w{n}")
            for n, word in enumerate((words or [""]) * with_words)
        ]
        if version > "2016" and rng.random() < 0.5:
            parts += rng.sample([equiv(text, index="0", conf="0.4"), equiv("another reading", index="1")], 2)
        elif (text and not with_words) or rng.random() < 0.5:
            parts.append(equiv(text))
        if early:
            return make.TextLine(coords(), *parts, id=name)
        custom = "structure {type:heading;}" + " person {offset:0; length:3;}" * bool(text)
        baseline, style = some(rng, make.Baseline(points="20,60 580,60")), some(rng, make.TextStyle(italic="true"))
        return make.TextLine(coords(), *baseline, *parts, *style, dict(some(rng, ("custom", custom))), id=name)

    regions = []
    for r in range(rng.randint(1, 3)):
        lines = [line(f"l{r}_{n}") for n in range(rng.randint(r == 0, 3))]
        whole = rng.choice(["\n".join(texts[own.get("id")] for own in lines), "typed apart"])
        regions.append(make.TextRegion(coords(), *lines, *some(rng, equiv(whole)), id=f"r{r}"))
    places = rng.sample(range(len(regions)), len(regions))
    refs = (make.RegionRefIndexed(index=str(place), regionRef=f"r{r}") for r, place in enumerate(places))
    order = some(rng, make.ReadingOrder(make.OrderedGroup(*refs, id="order")))
    page = make.Page(*order, *regions, imageFilename="p.png", imageWidth="600", imageHeight="320")
    then = "2020-01-01T00:00:00"
    return saved(
        rng, make.PcGts(make.Metadata(make.Creator("me"), make.Created(then), make.LastChange(then)), page)
    ), texts
