// Help in choosing a password. It runs here alone, so that the words never reach the console.

const WORDS = `apple balloon bamboo banjo beaver blossom bobbin bonfire bramble bubble buffalo bumper
  camper copper family famous farmer feather fellow fever fireman flamingo flower foam football
  forward fumble happy jumbo mammal mango maple marble meadow melon memory mirror mobile monday
  moon motor movie muffin mushroom oboe oval paper parrot pebble pepper pillow pirate plum polar
  poppy potato powder puffin pumpkin puppy purple rainbow ribbon robin rubber shampoo sofa summer
  swallow temple tomato tulip vampire vapour velvet village violin viper volume waffle walnut
  warm wasp weaver whisper willow window wolf wombat zebra zoom`.split(/\s+/);
const SUGGESTED_WORDS = 4;
const ENOUGH_SHAPES = 6;
const LONGEST = 8; // words

// By English spelling: the lips close, touch the teeth, or are pushed forward.
const shapes = (phrase) => phrase.toLowerCase().match(/[bmp]+|[fv]+|w|o+|sh|ch|qu|j/g)?.length ?? 0;

function judge(phrase) {
  const words = phrase.trim().split(/\s+/).length;
  if (/(?!\p{Script=Latin})\p{L}/u.test(phrase)) {
    return ["", "Any language works, but this test reads only Latin letters. Try it in a mirror."];
  }
  if (words > LONGEST) return ["warn", "That is long to mouth at a door. Five words are plenty."];
  if (words < 3) return ["warn", "Add words: a short password is easy to guess and often refused."];
  if (shapes(phrase) < ENOUGH_SHAPES) {
    return ["warn", "Little of that shows on the lips. Use words with B, M, P, F, V or W."];
  }
  return ["good", `That should show well: about ${shapes(phrase)} clear lip movements.`];
}

const help = document.querySelector("[data-password-help]");
const [input, verdict] = [help.querySelector("input"), help.querySelector(".verdict")];
const promise = verdict.textContent;

function show() {
  const [tone, text] = input.value.trim() ? judge(input.value) : ["", promise];
  [verdict.className, verdict.textContent] = [`verdict ${tone}`, text];
}

input.addEventListener("input", show);
input.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
help.querySelector("button").addEventListener("click", () => {
  do {
    const picks = crypto.getRandomValues(new Uint32Array(SUGGESTED_WORDS));
    input.value = [...new Set(Array.from(picks, (n) => WORDS[n % WORDS.length]))].join(" ");
  } while (input.value.split(" ").length < SUGGESTED_WORDS || shapes(input.value) < ENOUGH_SHAPES);
  show();
});
