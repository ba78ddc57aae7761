/** Common English words that usual vocabularies hold as one token, with or without a leading space. */
export const WORDS: readonly string[] = `
the of and to in is that for it as with was on be by at this are from or have an they which one you were all we her
she there would their will when who him been has more if no out do so can what up said about other into than its time
only could new them some these then two first may any like now my such make over our even most me state after also
made many did must before back see through way where get much go well your know should down work year because come
people just each those take day good how long own too little use very great still men here life both between old under
last never place same another think house while high right might off find states since used give against three look
few general hand school part small home during number again around thought without however public system every does
got left water fact always away something though less put almost far head yet set nothing night end why called going
better point next program city business group young let room side social given present order national possible rather
second face per among form important often things early white case large big need four within children along best ever
least power light family interest want members mind country area others done open service problem kind different door
help sense means whole matter perhaps times human law line above name example action company hands local show whether
five history today either act past quite anything having death week experience word car field already information tell
college money period held keep sure free real cannot miss air question office making special major ago moment study
known result available street economic position reason change south board individual job west close turn love
community true court force full cost am wife age future voice center woman common control necessary policy following
front sometimes six girl clear land able feel mother music party provide education child effect level students run
short town total outside rate figure class art north usually plan leave top million black hard strong sound says type
value play surface soon mean table lines modern near peace red road tax minutes personal process alone idea women
increase nor schools living book cut finally nature private third section call expected fire ground values view dark
everything pressure basis space east father required union complete except return support attention late recent hope
live brown else forces hours stage inside low person data dead read report material single cold add lost research hair
market move pay basic picture wall simple amount main central answer paper range floor friend food game story window
tree river stone glass green blue color train ship box map key page note list chart test model image text letter song
film team ball farm fish bird horse dog cat sun moon star rain snow wind cloud sea lake hill rock sand gold iron wood
oil salt bread apple rice tea coffee bed chair desk clock phone card bank price store trade sale product plant flower
park bridge path walk jump sleep write draw build start stop wait watch learn listen carry hold send bring buy sell
fast slow hot warm cool deep wide fair rich safe clean ready happy quiet round square sharp soft heavy fresh
`
  .trim()
  .split(/\s/);
