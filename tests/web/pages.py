import html
import re


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def read(viewer, path, status=200):
    reply = viewer.get(path)
    assert reply.status_code == status, f"{path}: {words_of(reply.text)}"
    return words_of(reply.text)


def links(viewer, path):
    """Each address on a page, by the words that lead to it."""
    found = re.findall(r'<a [^>]*href="(/[^"]*)"[^>]*>(.*?)</a>', viewer.get(path).text, re.S)
    return {words_of(text): html.unescape(href) for href, text in found}
