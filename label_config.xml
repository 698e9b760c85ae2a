<View style="max-width: 46em; margin: 0 auto">
  <Style>.message div { font-size: 1.35rem; line-height: 1.5 }</Style>
  <Header value="A colleague sends you this. How does it come across?" size="4"/>
  <View className="message" style="margin: 0.75em 0; padding: 0.75em 1em; border-left: 4px solid #4c5fa9; background: rgba(127, 127, 127, 0.08)">
    <Text name="text" value="$text"/>
  </View>
  <Choices name="tone" toName="text" choice="single-radio" showInline="true" required="true" requiredMessage="Choose a tone, or skip this message.">
    <Choice value="Friendly" hotkey="1" hint="Warm, kind or encouraging"/>
    <Choice value="Neutral" hotkey="2" hint="Just information, with no feeling either way"/>
    <Choice value="Pointed" hotkey="3" hint="Annoyed, sarcastic or passive-aggressive"/>
  </Choices>
  <View style="margin-top: 1.5em; opacity: 0.8">
    <Header size="5" style="font-size: 0.9rem; font-weight: normal; margin-bottom: 0.5em" value="Go by your own first reading. People read these differently, and that is what we want to learn: there is no right answer, so do not guess what others would say."/>
    <Header size="5" style="font-size: 0.9rem; font-weight: normal; margin-bottom: 0.5em" value="Press 1, 2 or 3, then Ctrl+Enter (Cmd+Enter on a Mac). Skip only if you cannot understand the message."/>
  </View>
</View>
