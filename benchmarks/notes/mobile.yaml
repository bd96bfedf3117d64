# Fictional notes, with questions on them. A model wrote and labelled these.
- kind: architecture
  text: "The app is a hiking planner written in React Native with TypeScript, and it talks to a Go back end over REST."
  questions: ["is the app native or cross-platform"]
- kind: decision
  text: "Map tiles come from Cartavia, which has the best contour lines of the three we compared."
  id: map-1
- kind: constraint
  text: "The oldest supported systems are iOS 15 and Android 8."
  id: os-1
- kind: decision
  text: "Client state is kept in Redux Toolkit."
  id: state-1
- kind: convention
  text: "`api/openapi.yaml` is the source of truth for endpoints; run `make gen` after changing it and never edit the generated client by hand."
  questions: ["how do I add a new endpoint"]
- kind: log
  text: "Created the app skeleton, got map tiles showing on both platforms and stubbed the trails endpoint."
- kind: decision
  text: "People sign in with Apple, Google or an emailed link, and we deliberately store no passwords."
  questions: ["what login methods are supported"]
- kind: fact
  text: "Access tokens last 24 hours."
  id: tok-1
- kind: constraint
  text: "Credentials on the phone belong in the Keychain or Android Keystore, never in AsyncStorage, which is not encrypted."
  questions: ["secure token storage"]
- kind: fact
  text: "The Plus subscription costs $2.99 a month."
  id: price-1
- kind: architecture
  text: "Edits are written to SQLite on the phone first and queued in an `outbox` table that drains when the network returns."
  questions: ["what happens to changes made with no signal", "offline queue"]
- kind: log
  text: "Wired up sign-in, fixed a token refresh loop and drew the first version of the subscription screen."
- kind: tool
  text: "End-to-end tests use Detox and run with `yarn e2e`."
  id: e2e-1
- kind: decision
  text: "When two devices change the same route, the latest write wins field by field, judged by the server's clock."
  questions: ["sync confl"]
- kind: dead-end
  text: "CRDTs for shared trip lists were dropped after a week, because the library added 900 KB and almost nobody edits at the same moment."
  questions: ["did anyone look into real-time collaborative editing"]
- kind: constraint
  text: "Photo uploads are limited to 5 MB each."
  id: photo-1
- kind: lesson
  text: "Polling GPS every second emptied a battery in four hours; recording now uses a 10-metre distance filter and batched updates."
  questions: ["how did we cut power use while tracking a hike"]
- kind: decision
  text: "Crashes are reported to Crashlytics."
  id: crash-1
- kind: preference
  text: "The designer wants bottom sheets rather than modal dialogs, so that everything can be reached with one thumb."
  questions: ["should I use a popup for this confirmation"]
- kind: log
  text: "Walked a test route with three phones, compared battery use and filed two crashes in the photo picker."
- kind: convention
  text: "User-visible text goes through `t()` with keys in `locales/en.json`, and sentences are never built by concatenation."
  questions: ["how do I make a label translatable"]
- kind: fact
  text: "We release to the stores every Monday."
  id: rel-1
- kind: architecture
  text: "Nearby trail search is a PostGIS `ST_DWithin` query on a GiST index over trailheads."
  questions: ["geospatial search index"]
- kind: lesson
  text: "Some Android makers kill background recording unless it runs as a foreground service with a visible notification."
  questions: ["why does tracking stop when the screen is off on a samsung"]
- kind: fact
  text: "Access tokens last 1 hour."
  id: tok-2
  supersedes: tok-1
- kind: constraint
  text: "Location metadata is stripped from every picture on the server before anyone else can see it."
  questions: ["exif privacy"]
- kind: log
  text: "Added the foreground service, sped up nearby search and sent the first strings off for translation."
- kind: decision
  text: "Push notifications are sent through Pingharbor."
  id: push-1
- kind: tool
  text: "`docker compose up api` starts the back end with seeded trails; from the Android emulator reach it through the host alias set in `.env.android`."
  questions: ["how do I run the server locally"]
- kind: decision
  text: "Redux is gone: server data lives in TanStack Query and the little UI state that remains is in Zustand."
  supersedes: state-1
  questions: ["what do we use for state management", "global store library"]
- kind: convention
  text: "List endpoints page with an opaque `cursor` and return at most 50 items; offsets are not supported."
  questions: ["pagina curs"]
- kind: lesson
  text: "App Review rejected build 41 because an account could not be deleted from inside the app; the option now sits under Settings."
  questions: ["why did apple turn down our submission"]
- kind: fact
  text: "Free users can download three offline regions, while Plus has no limit."
  questions: ["what do you get without paying"]
- kind: log
  text: "Resubmitted to App Review, removed the last Redux slice and tested push on a locked phone."
- kind: decision
  text: "Purchases are validated through RevenueCat, whose webhook sets the `plus` entitlement on the server."
  questions: ["how does the backend know someone has subscribed", "receipt validation"]
- kind: fact
  text: "The Plus subscription costs $3.99 a month."
  id: price-2
  supersedes: price-1
- kind: dead-end
  text: "Drawing long tracks as SVG overlays fell to 12 fps beyond 5,000 points, so they are a native line layer instead."
  questions: ["svg track performance"]
- kind: constraint
  text: "The API must keep working for app versions up to six months old, so fields may be added but never renamed or removed."
  questions: ["can I change the name of a json property in a response"]
- kind: decision
  text: "We now serve our own PMTiles built from OpenStreetMap and draw them with MapLibre, as the vendor's licence forbade offline downloads."
  supersedes: map-1
  questions: ["who provides our maps", "tile source"]
- kind: log
  text: "Generated tiles for the Alps, checked offline downloads in flight mode and updated the price on the paywall."
- kind: constraint
  text: "The OpenStreetMap credit must stay visible in a corner of every map, including shared images."
  questions: ["may I hide the attribution"]
- kind: convention
  text: "Distances are stored and sent in metres, and converted to miles or kilometres only for display."
- kind: tool
  text: "UI flows are now Maestro files in `flows/`, run with `make flows`, because the previous suite failed one run in five for no reason."
  supersedes: e2e-1
  questions: ["how do I run the end-to-end tests", "ui test framework"]
- kind: preference
  text: "The product lead wants no permission prompts at first launch; ask only when the person taps something that needs one."
  questions: ["when should we request location access"]
- kind: tool
  text: "Signing certificates and provisioning profiles are managed by `fastlane match`, and only CI may renew them."
  questions: ["provis cert"]
- kind: log
  text: "Rewrote six end-to-end flows, renewed the signing profile and moved the location prompt."
- kind: constraint
  text: "The phone shrinks pictures to 2048 px before sending, and the server refuses anything above 12 MB."
  supersedes: photo-1
  questions: ["how big can an uploaded photo be", "image size limit"]
- kind: architecture
  text: "Pictures go straight from the phone to object storage on a presigned URL, and a worker makes the thumbnails afterwards."
  questions: ["where are thumbnails generated"]
- kind: decision
  text: "Sentry replaced Crashlytics, so that JavaScript, native and server errors appear in one trace."
  supersedes: crash-1
  questions: ["where do I look at crash reports"]
- kind: lesson
  text: "Stack traces from release builds are unreadable unless the Hermes source map is uploaded in the same CI job that made the bundle."
  questions: ["minified stack trace"]
- kind: fact
  text: "A store build is cut every second Wednesday, since weekly submissions kept overlapping in review."
  supersedes: rel-1
  questions: ["how often do we ship a new version", "release cadence"]
- kind: log
  text: "Cut release 1.4, uploaded source maps and watched the crash rate through the afternoon."
- kind: convention
  text: "Store rollouts go 5%, 25%, 100% over four days and are halted if crash-free sessions fall below 99.5%."
  questions: ["when should a staged rollout be stopped"]
- kind: architecture
  text: "Feature flags are served by `/v1/config`, cached on the phone and off by default when unknown."
  questions: ["can we turn something off remotely without a new build"]
- kind: constraint
  text: "The oldest supported systems are iOS 16 and Android 10, which cuts off under 2% of users."
  supersedes: os-1
  questions: ["what is the minimum android version"]
- kind: decision
  text: "The first and last 200 metres of a shared track are hidden so that it does not reveal where someone lives."
  questions: ["could a public hike give away a user's home address"]
- kind: fact
  text: "Following the security review, a bearer token expires after 15 minutes and is renewed with a single-use refresh token good for 60 days."
  supersedes: tok-2
  questions: ["how long until a user's session expires", "access token lifetime"]
- kind: log
  text: "Raised the minimum OS in both projects, fixed a race in token renewal and added a flag for track sharing."
- kind: constraint
  text: "Tap targets must be at least 44 points, and every icon button needs a label for screen readers."
  questions: ["what are our accessibility requirements"]
- kind: decision
  text: "The back end now talks to APNs and FCM directly, which saves $180 a month and removes one SDK."
  supersedes: push-1
  questions: ["how are push notifications delivered"]
- kind: preference
  text: "The product lead wants no notifications between 21:00 and 08:00 local time, except severe weather warnings."
  questions: ["quiet hours"]
- kind: fact
  text: "Forecasts come from Nimbrel and are cached for an hour per 5 km grid cell."
  questions: ["which weather service do we call"]
- kind: dead-end
  text: "Summing raw GPS altitude overstated climbs by up to 40% even with smoothing, so ascent is now read from a terrain model."
  questions: ["how is elevation gain calculated"]
- kind: log
  text: "Tested weather warnings by push, recomputed ascent for old hikes and labelled the map buttons."
- kind: fact
  text: "Monthly billing is withdrawn for new customers, and Plus is sold at $29 a year with a 14-day trial."
  supersedes: price-2
  questions: ["how much does the subscription cost", "is there a free trial"]
- kind: lesson
  text: "Universal links silently fail if the `apple-app-site-association` file is served through a redirect."
  questions: ["why do shared links open safari instead of the app"]
- kind: tool
  text: "Internal testers get each merge to main through TestFlight and the Play internal track."
  questions: ["how can I get the latest beta on my phone"]
- kind: log
  text: "Set up the yearly product in both stores, fixed shared links and invited five more testers."
- kind: convention
  text: "Colours come from tokens in `theme/palette.ts`, each with a light and a dark value, and hex literals fail lint."
  questions: ["dark them"]
- kind: fact
  text: "GPX files can be imported and exported, but KML and FIT are not supported."
  questions: ["can users bring in routes from another app"]
- kind: architecture
  text: "A trail review reported by three people is hidden until a moderator looks at it."
- kind: fact
  text: "The app ships in English, German and French."
- kind: preference
  text: "The back-end lead prefers plain SQL with sqlc to an ORM."
- kind: constraint
  text: "The download must stay under 60 MB on both stores."
- kind: log
  text: "Triaged store reviews, trimmed the bundle and planned next quarter's work on offline maps and GPX."
