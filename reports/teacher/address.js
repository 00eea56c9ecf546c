// What is on the screen is all in the address, after the #, which no server is sent.

function place() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function address(parts) {
  return "#" + new URLSearchParams(Object.entries(parts).filter(([, value]) => value));
}
